"""Comments, their results, and the work that they leave."""
