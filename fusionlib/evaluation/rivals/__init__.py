"""The mathematics of the comparison methods."""
