"""Runs each call through binding, counting and scoring, and splices the SQL into the statement."""
