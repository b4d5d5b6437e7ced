"""The batch step, and what feeds it."""
