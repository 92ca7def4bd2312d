"""A user's documents as passages, and the index that ranks them."""
