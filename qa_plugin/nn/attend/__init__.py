"""Layers that relate the passage to the question."""
