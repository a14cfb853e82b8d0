"""Models fitted in NumPy. Only `request` can be imported without loading it."""
