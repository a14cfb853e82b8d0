"""Counting sets of three events and more.

1. `transactions` and `wide_table` read the rows into a set of events for each unit.
2. `eclat` finds the frequent itemsets in each event's `projection`, and `bitsets` counts others.
3. `gain` compares each rule with the simpler rules inside it, whose counts are in a `trie`.
4. `slices` makes those comparisons within strata, and `exact_tail` tests them.
5. `near_copies` drops the rules that say again what a better one has said.

`family` counts the rules that could have been found, and `triples` counts third events.
An itemset is a row of event ids, padded with -1.
"""
