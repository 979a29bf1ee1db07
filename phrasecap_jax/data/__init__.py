"""Data set readers and photo loading."""
