"""Beam searches: from phrase scores to sentences."""
