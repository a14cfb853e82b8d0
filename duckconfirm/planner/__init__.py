"""What to count, and which strategy is to count it."""
