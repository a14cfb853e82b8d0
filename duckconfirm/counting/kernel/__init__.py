"""The compiled way to count all pairs. Only `inputs` may be imported without loading Numba.

Rows stream in from the engine and are dealt into partitions by a hash of the unit (`dealing`).
Each partition, small enough to stay in cache, becomes a sorted list of events for each unit
(`listing`). Pairs are then counted a row of the event-by-event matrix at a time, so the matrix
never exists whole (`pairing`). With few events it does, and no list is kept (`whole`).

Where rows are counted, not units, `bits` takes many conditions against many, and `screening` takes
many columns against one.
"""
