"""One module for each file format or tool. A module that defines `FORMAT` is in the registry."""
