"""Every model through every interface, each beside its peer."""
