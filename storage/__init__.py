"""The database: tables, migrations, views and queries."""
