"""The Data page: files in, a few questions, and what was read."""
