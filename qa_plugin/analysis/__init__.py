"""What a model gets right and wrong: grading, and the report."""
