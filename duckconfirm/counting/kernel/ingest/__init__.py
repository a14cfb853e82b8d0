"""From a stream of rows to the unit-by-event incidence matrix.

1. `labels` dictionary-encodes each row's values, on whichever thread receives the row.
2. `partition` radix-partitions the encoded rows by the `keys` of their units.
3. `event_ids` merges the threads' dictionaries and numbers the events: the matrix's columns.
4. `units` reads partitions back in cache-sized blocks and numbers their units: the matrix's rows.
5. `incidence` stores each block in CSR and CSC form.
"""
