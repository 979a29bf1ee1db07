"""Caption and phrase metrics."""
