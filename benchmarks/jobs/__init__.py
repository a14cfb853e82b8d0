"""The jobs, each a function that returns a `Job`."""
