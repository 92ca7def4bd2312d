"""Plain Python: types, alignment, scoring and merging."""
