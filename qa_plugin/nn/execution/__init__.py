"""How a network runs: on which threads, and at what precision."""
