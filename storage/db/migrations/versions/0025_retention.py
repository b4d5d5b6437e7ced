"""An index of the comments by age, and the totals that outlive them."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"

_KEPT = "comments positive negative opinions worded_positive worded_negative subtext sarcastic opposing labelled"


def upgrade() -> None:
    least = "MIN" if op.get_bind().dialect.name == "sqlite" else "LEAST"
    times = ", ".join(
        f"CASE WHEN {name} >= '1981-01-01' THEN {name} ELSE '9999-12-31' END"
        for name in ("created_at", "observed_at", "stored_at")
    )
    op.execute(f"CREATE INDEX comments_by_age ON comments (platform, ({least}({times}))) WHERE deleted = removed")
    op.create_table(
        "kept_totals",
        sa.Column("subject_key", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _KEPT.split()),
    )
