"""A reader for each published data set, and for the demo. `readers.READERS` lists them."""
