"""Finds our calls in the user's text, checks them, and yields a typed request.

The text is tokenized but never regenerated, since a round trip through a parser renames
columns and can reorder parameters.
"""
