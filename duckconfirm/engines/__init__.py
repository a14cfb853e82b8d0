"""The engines that run our SQL. Each is a table of differences and a thin runner."""
