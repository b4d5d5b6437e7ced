"""People's labels, their sides, and the queue for review."""
