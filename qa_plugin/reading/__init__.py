"""From tokens to answers, in numpy: windows, rows, the span decoder and results."""
