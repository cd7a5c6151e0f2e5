"""Results to files: the report, tables, studies and models."""
