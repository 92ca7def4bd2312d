"""Registered models, as thin assemblies of layers."""
