"""What AllenNLP's trainer lacks or gets wrong, as registered subclasses."""
