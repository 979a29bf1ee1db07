"""The training loop that every scorer shares."""
