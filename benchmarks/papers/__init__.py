"""The rows of the two papers' tables, and the comparison systems that the product never runs."""
