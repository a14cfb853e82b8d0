"""Models fitted in NumPy. Only `request` and `strata_loss` can be imported without loading it."""
