"""Shorter evidence, no index that nothing reads or that is mostly nulls, and on SQLite no key stored twice."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"

_EVIDENCE = {
    "sqlite": """
        SELECT json_group_array(json_extract(value, '$.start') || ' ' || json_extract(value, '$.text'))
        FROM json_each(evidence)
    """,
    "postgresql": """
        SELECT jsonb_agg((span ->> 'start') || ' ' || (span ->> 'text') ORDER BY place)
        FROM jsonb_array_elements(evidence) WITH ORDINALITY AS spans (span, place)
    """,
}
# Narrow tables, of which the key is a large part.
_KEYED = ("name_stances", "result_names", "name_uses", "namings", "name_terms", "tally_names", "tally_name_threads")
_DEFINITIONS = sa.text(
    "SELECT sql FROM sqlite_master WHERE tbl_name = :table AND sql NOT NULL ORDER BY type != 'table'"
)


def upgrade() -> None:
    connection = op.get_bind()
    op.execute(f"UPDATE results SET evidence = ({_EVIDENCE[connection.dialect.name]}) WHERE evidence IS NOT NULL")
    op.drop_index("name_stances_by_name")
    for name in ("parent", "thread"):
        known = sa.text(f"{name}_id IS NOT NULL")
        op.drop_index(f"comments_by_{name}")
        op.create_index(
            f"comments_by_{name}", "comments", [f"{name}_id", "platform"], sqlite_where=known, postgresql_where=known
        )
    for table in _KEYED if connection.dialect.name == "sqlite" else ():
        create, *indexes = connection.scalars(_DEFINITIONS, {"table": table}).all()
        op.execute(f"CREATE TABLE threadtone_moving AS SELECT * FROM {table}")
        op.drop_table(table)
        op.execute(f"{create} WITHOUT ROWID")
        op.execute(f"INSERT INTO {table} SELECT * FROM threadtone_moving")
        for index in indexes:
            op.execute(index)
        op.drop_table("threadtone_moving")
