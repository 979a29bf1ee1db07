"""Scorers: from features to phrase scores."""
