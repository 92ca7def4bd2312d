"""Layers that turn words into vectors."""
