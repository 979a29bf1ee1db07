"""From captions to phrases, word vectors and language models."""
