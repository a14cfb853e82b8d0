"""Counting as SQL steps, which any engine runs and a view can keep.

Users' text stays in the source query. These steps name only our own columns: `key0` for a
group, `unit0` for a part of the unit, `v0` for a variable, and so on.
"""
