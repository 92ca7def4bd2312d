"""Layers that point at an answer or write one, and their losses."""
