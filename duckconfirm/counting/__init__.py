"""From a plan to counts, by SQL steps or by the compiled kernel. Knows no measure.

The rules that both need stand once, in this folder's own modules.
"""
