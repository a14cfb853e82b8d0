"""Counts plus measures, spliced back into the user's statement."""
