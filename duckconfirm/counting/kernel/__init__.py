"""Counting in compiled code, from Arrow batches to Arrow tables.

Let A be the incidence matrix, with a row for each unit, a column for each event, and a 1 where the
unit holds the event. Then AᵀA has each pair's joint count n11 off its diagonal and each event's
support on it. With the number of units, these give every 2x2 table.

There are three ways in, each a module with a function `count`:

- `cooccurrence`: all pairs of events, over units.
- `bit_matrix`: many yes-or-no columns against many, over rows.
- `column_scan`: many columns of any type against one, over rows.

`ingest` builds A, `count` multiplies it, and `runtime` has the compiler, threads and memory.
Only `resources` can be imported without loading NumPy and Numba.
"""
