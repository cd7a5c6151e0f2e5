"""The saved formats: the zip container, the schema of each kind of file, and their migrations."""
