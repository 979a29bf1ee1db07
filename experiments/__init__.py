"""Scripts that measure the package. Run them as modules: python -m experiments.NAME."""
