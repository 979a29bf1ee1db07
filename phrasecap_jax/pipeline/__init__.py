"""Builds the stages from a config and joins them. The jobs and the experiments are thin layers on it."""
