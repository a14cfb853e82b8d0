"""A measure as an engine's SQL, a macro, an Arrow function or a reference entry."""
