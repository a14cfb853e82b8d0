"""DuckDB: the connection, and the macros stored in a file."""
