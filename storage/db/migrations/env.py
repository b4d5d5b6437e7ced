"""Alembic runs this, on the connection whose transaction `schema.migrate` holds."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
