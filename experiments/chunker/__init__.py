"""Training and measuring the chunker."""
