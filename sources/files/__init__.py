"""Comments from the files that people have."""
