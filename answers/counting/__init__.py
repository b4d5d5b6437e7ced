"""The one query layer. Pages, reports, alerts, exports and commands all count here, in the database."""
