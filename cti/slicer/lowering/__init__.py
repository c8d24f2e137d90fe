"""From a kernel as written to stages and arguments, which are the same for every target."""
