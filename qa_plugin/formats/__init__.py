"""One parser for each file format. Each yields entries, which become `Example`s."""
