"""The counting algorithms.

`sparse_product`, `dense_product` and `bitset_product` are three ways to compute AᵀA for an
incidence matrix A. `strata` splits the product by stratum. `windows`, `timelines` and `followup`
count pairs in time order. `top_k` prunes pairs as they are found. `contingency` and `quantiles`
serve the scan of many columns against one.
"""
