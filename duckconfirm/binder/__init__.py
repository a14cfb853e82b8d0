"""From a call in the user's text to a plan, by asking the engine about the source."""
