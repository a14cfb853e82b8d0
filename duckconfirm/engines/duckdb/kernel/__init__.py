"""DuckDB's compiled strategies. Each feeds the kernel, and turns its tables into counts."""
