"""One module for each kind of output. Each takes a `Content`, a time point at a time."""
