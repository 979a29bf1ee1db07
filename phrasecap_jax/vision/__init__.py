"""Encoders: from pixels to features."""
