"""A small neural chunker and its weights."""
