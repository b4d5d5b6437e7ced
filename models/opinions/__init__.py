"""The opinion-graph parser."""
