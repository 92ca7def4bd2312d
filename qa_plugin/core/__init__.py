"""Plain Python that every layer uses: types, alignment, scoring, errors and files."""
