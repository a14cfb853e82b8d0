"""CONFIRM as table macros, for clients without Python."""

from duckconfirm.expansion.table_macros.overloads import confirm_macro, confirm_pairs_macro

TABLE_MACROS = {"confirm": confirm_macro, "confirm_pairs": confirm_pairs_macro}
