"""A view as a file: its rows, and each format."""
