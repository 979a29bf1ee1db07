"""Image captions from predicted phrases."""
