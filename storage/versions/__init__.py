"""The database's models, and what was measured of them."""
