"""One config for each data set."""
