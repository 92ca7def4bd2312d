"""From raw text to tokens that keep their character offsets, and from tokens to ids."""
