"""Layers that put each token in its context."""
