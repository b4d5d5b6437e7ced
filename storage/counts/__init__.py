"""The rows that the views count, derived from the current results."""
