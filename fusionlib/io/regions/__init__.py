"""A user's own regions: tables, lists of names and label images."""
