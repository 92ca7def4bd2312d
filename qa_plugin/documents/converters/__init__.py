"""
One module a format, whose `convert` turns a file's text or bytes into a `Document`.

Markdown, reStructuredText and Word become HTML first, so that one walker finds their blocks.
"""
