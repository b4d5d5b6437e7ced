"""A message when a subject turns."""
