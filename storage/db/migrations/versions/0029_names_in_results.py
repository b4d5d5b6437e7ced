"""A result holds its names and stances itself, and a name's terms are found by their key."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"

_STEP = 2_000
_SOME = "WHERE result_pk > :after AND result_pk <= :last ORDER BY result_pk, place"
_STANCES = sa.text(f"SELECT result_pk, name, positive, negative, neutral FROM name_stances {_SOME}")
_NAMES = sa.text(f"SELECT result_pk, name, is_noun FROM result_names {_SOME}")
_LAST = sa.text(f"SELECT MAX(pk) FROM (SELECT pk FROM results WHERE pk > :after ORDER BY pk LIMIT {_STEP}) next_ones")


def upgrade() -> None:
    connection, after = op.get_bind(), 0
    op.add_column("results", sa.Column("named", sa.Text))
    while last := connection.scalar(_LAST, {"after": after}):
        found: dict[int, tuple[list[object], ...]] = {}
        for pk, *stance in connection.execute(_STANCES, {"after": after, "last": last}):
            found.setdefault(pk, ([], [], []))[0].append(stance)
        for pk, name, is_noun in connection.execute(_NAMES, {"after": after, "last": last}):
            found.setdefault(pk, ([], [], []))[2 if is_noun else 1].append(name)
        if rows := [{"pk": pk, "to": json.dumps(found[pk], ensure_ascii=False, separators=(",", ":"))} for pk in found]:
            connection.execute(sa.text("UPDATE results SET named = :to WHERE pk = :pk"), rows)
        after = last
    op.execute("""
        INSERT INTO name_uses (comment_pk, key, spelling, thread, own, noun)
        SELECT DISTINCT r.comment_pk, n.name_key, '', 0, 0, 1 FROM result_names n JOIN results r ON r.pk = n.result_pk
        WHERE r.is_current AND n.is_noun AND n.name_key != '' ON CONFLICT DO NOTHING
    """)
    op.drop_table("name_stances")
    op.drop_table("result_names")
    op.drop_index("name_terms_by_name")
