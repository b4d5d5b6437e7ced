"""Erasing comments for good."""
