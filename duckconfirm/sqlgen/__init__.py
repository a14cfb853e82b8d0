"""Writes SQL text: templates, the steps that they become, and where the engines differ."""
