"""From counts to result rows: the stages after counting, the measures, and their order."""
