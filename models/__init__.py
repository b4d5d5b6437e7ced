"""The networks, their training and the shipped weights."""
