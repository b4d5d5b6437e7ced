"""Prediction-powered estimates, in SQL, so that a view is never out of date. docs/audits.md explains the method.

`subjects` is a condition on a `subject_key`, written after it. `within` is one on a comment `c`.
"""

from typing import Final

from ...core.intervals import STANDARD_ERRORS as Z
from ...core.intervals import SUBJECT_ERROR
from ...core.stances import COUNTED_FROM
from .audit_tables import TRUST

FEWEST_CHECKED: Final = 30
FEWEST_WITH_TOPICS: Final = 10
AUDITED: Final = "IN (SELECT subject_key FROM audit_draws)"

_SIDES: Final = ("positive", "negative", "neutral")
_UNMET: Final = 3
"""A sample may lack the rare stances that weigh most. The variance is that of one with this many typical ones more."""


def _each(template: str) -> str:
    return ", ".join(template.replace("SIDE", side) for side in _SIDES)


def _net(row: str) -> str:
    return f"COALESCE(1e0 * ({row}.positive - {row}.negative) / NULLIF({row}.comments, 0), 0)"


def _between(low: int, value: str, high: int) -> str:
    return f"{{greatest}}({low}, {{least}}({high}, {value}))"


def _checks(subjects: str, within: str) -> str:
    """`checks` are the answered comments, each with its chance of being so. `covered` are the cohorts they speak for.

    A cohort is the comments that joined the frame together. A draw adds to their chances only as far as it is answered.
    """
    return f"""
    picks AS MATERIALIZED (
        SELECT p.subject_key, p.comment_pk, p.draw_pk, p.asked, l.stance, l.pk AS label_pk, f.first_draw, f.weight,
               {_each("f.SIDE")}, ({within}) AS inside
        FROM audit_picks p
        JOIN audit_frame f ON f.subject_key = p.subject_key AND f.comment_pk = p.comment_pk
        JOIN comments c ON c.pk = p.comment_pk
        LEFT JOIN stance_labels l ON l.comment_pk = p.comment_pk AND l.subject_key = p.subject_key AND l.is_current
        WHERE p.subject_key {subjects} AND NOT c.deleted
    ), draws AS (
        SELECT d.subject_key, d.pk, d.rate, COALESCE(r.response, 1) AS response,
               COALESCE(LAG(d.pk) OVER (PARTITION BY d.subject_key ORDER BY d.pk), 0) + 1 AS first_draw
        FROM audit_draws d LEFT JOIN (
            SELECT draw_pk, AVG(CAST(CASE WHEN stance IS NULL THEN 0 ELSE 1 END AS DOUBLE PRECISION)) AS response
            FROM picks WHERE asked OR stance IS NULL GROUP BY draw_pk
        ) r ON r.draw_pk = d.pk
        WHERE d.subject_key {subjects}
    ), steps AS MATERIALIZED (
        SELECT * FROM (
            SELECT a.subject_key, a.first_draw, b.response, b.rate, COALESCE(MAX(b.rate) OVER (
                PARTITION BY a.pk ORDER BY b.pk ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ), 0) AS earlier
            FROM draws a JOIN draws b ON b.subject_key = a.subject_key AND b.pk >= a.pk
        ) rates WHERE rate > earlier
    ), chances AS (
        SELECT p.subject_key, p.comment_pk, p.first_draw, p.asked, p.stance, p.label_pk, p.weight, {_each("p.SIDE")},
               SUM({{least}}(1, p.weight * s.rate) - {{least}}(1, p.weight * s.earlier)) AS drawn,
               SUM(({{least}}(1, p.weight * s.rate) - {{least}}(1, p.weight * s.earlier)) * s.response) AS answered
        FROM picks p JOIN steps s ON s.subject_key = p.subject_key AND s.first_draw = p.first_draw
        WHERE p.stance IS NOT NULL AND p.inside
        GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
    ), answers AS MATERIALIZED (
        SELECT h.*, {{least}}(1, CASE WHEN asked THEN answered ELSE drawn END) AS chance FROM chances h
    ), cohorts AS (
        SELECT s.subject_key, s.first_draw, s.rate, COALESCE(a.checked, 0) AS checked
        FROM (
            SELECT subject_key, first_draw, SUM((rate - earlier) * response) AS rate FROM steps GROUP BY 1, 2
        ) s LEFT JOIN (
            SELECT subject_key, first_draw, SUM(answered / NULLIF(chance, 0)) AS checked FROM answers GROUP BY 1, 2
        ) a ON a.subject_key = s.subject_key AND a.first_draw = s.first_draw
        WHERE s.rate > 0
    ), covered AS MATERIALIZED (
        SELECT subject_key, first_draw FROM (
            SELECT subject_key, first_draw, MAX(checked) OVER (PARTITION BY subject_key ORDER BY rate) AS checked
            FROM (
                SELECT subject_key, first_draw, rate,
                       rate * SUM(checked / rate) OVER (PARTITION BY subject_key ORDER BY rate DESC) AS checked
                FROM cohorts
            ) at_own_rate
        ) at_lower_rates WHERE checked > {FEWEST_CHECKED - 0.5}
    ), checks AS MATERIALIZED (
        SELECT a.*, (1 - a.chance) / a.chance / a.chance AS spread,
               {_each("CASE WHEN a.stance = 'SIDE' THEN 1 ELSE 0 END - a.SIDE AS missed_SIDE")}
        FROM answers a JOIN covered v ON v.subject_key = a.subject_key AND v.first_draw = a.first_draw
        WHERE a.chance > 0
    ), expected AS MATERIALIZED (
        SELECT f.subject_key, f.first_draw, {_each("SUM(f.SIDE) AS SIDE")}
        FROM audit_frame f JOIN comments c ON c.pk = f.comment_pk
        WHERE f.subject_key {subjects} AND f.positive + f.negative + f.neutral > 0 AND NOT c.deleted AND {within}
        GROUP BY 1, 2
    ), corrected AS MATERIALIZED (
        SELECT t.*, positive + negative + neutral AS comments FROM (
            SELECT r.subject_key, {_each("{greatest}(0, COALESCE(m.SIDE, 0) + r.SIDE) AS SIDE")}
            FROM (
                SELECT subject_key, {_each("SUM(missed_SIDE / chance) AS SIDE")} FROM checks GROUP BY subject_key
            ) r LEFT JOIN (
                SELECT v.subject_key, {_each("SUM(x.SIDE) AS SIDE")}
                FROM expected x JOIN covered v ON v.subject_key = x.subject_key AND v.first_draw = x.first_draw
                GROUP BY v.subject_key
            ) m ON r.subject_key = m.subject_key
        ) t
    )"""


def estimates(subjects: str, within: str = "TRUE") -> str:
    """A row for each subject that has a draw. Its figures are null until enough comments are checked.

    Comments that no check speaks for get the correction of the others, and widen the interval by their share.
    A sample that is too one-sided also looks too sure, so the interval reaches further towards zero, as Wilson's does.
    """
    missed = "(k.missed_positive + k.missed_negative + k.missed_neutral)"
    error = f"(k.missed_positive - k.missed_negative - {_net('e')} * {missed})"
    return f"""
    WITH {_checks(subjects, within)}, variances AS (
        SELECT k.subject_key, SUM(k.spread * {error} * {error}) AS net, SUM(k.spread * {missed} * {missed}) AS comments,
               {_UNMET} * SUM(k.spread * k.weight * k.weight) / SUM(k.weight * k.weight) AS unmet,
               COALESCE(SUM(k.spread) FILTER (WHERE k.stance != 'none'), 0) AS noise
        FROM checks k JOIN corrected e ON e.subject_key = k.subject_key
        GROUP BY k.subject_key
    ), counted AS MATERIALIZED (
        SELECT t.subject_key, v.first_draw IS NOT NULL AS is_covered, COUNT(*) AS comments,
               COUNT(*) FILTER (WHERE t.sign > 0) AS positive, COUNT(*) FILTER (WHERE t.sign < 0) AS negative
        FROM stances t
        JOIN comments c ON c.pk = t.comment_pk
        LEFT JOIN audit_frame f ON f.subject_key = t.subject_key AND f.comment_pk = t.comment_pk
        LEFT JOIN covered v ON v.subject_key = f.subject_key AND v.first_draw = f.first_draw
        WHERE t.subject_key {subjects} AND {within}
        GROUP BY 1, 2
    ), parts AS (
        SELECT e.subject_key, e.comments, {_net("e")} AS net, {_net("e")} - {_net("a")} AS correction,
               {_net("b")} AS newer_net,
               COALESCE(1e0 * b.comments / (b.comments + COALESCE(a.comments, e.comments)), 0) AS newer,
               COALESCE(b.comments * CASE WHEN a.comments > 0 THEN e.comments / a.comments ELSE 1 END, 0) AS more,
               COALESCE(b.comments, 0) AS unchecked,
               (w.net + w.unmet) / NULLIF(e.comments * e.comments, 0) AS net_variance,
               w.noise / (w.noise + POWER({{greatest}}(e.comments, 1) / {Z}, 2)) AS pull,
               w.comments + w.unmet AS comments_variance
        FROM corrected e
        JOIN variances w ON w.subject_key = e.subject_key
        LEFT JOIN counted a ON a.subject_key = e.subject_key AND a.is_covered
        LEFT JOIN counted b ON b.subject_key = e.subject_key AND NOT b.is_covered
    ), wholes AS (
        SELECT subject_key, newer, pull, comments + more AS comments,
               (1 - newer) * net + newer * {_between(-1, "newer_net + correction", 1)} AS net,
               COALESCE(SQRT(
                   {Z * Z} * net_variance + POWER(newer * {{greatest}}({Z * SUBJECT_ERROR}, ABS(correction)), 2)
               ), 2) AS net_margin,
               SQRT(
                   {Z * Z} * comments_variance * POWER(1 + more / {{greatest}}(comments, 1), 2)
                   + POWER({{greatest}}(more / 2, ABS(more - unchecked)), 2)
               ) AS comments_margin
        FROM parts
    )
    SELECT d.subject_key, w.net, w.comments,
           w.net - {{least}}(w.net + 1, w.net_margin + w.pull * (ABS(w.net) + w.net) / 2) AS low,
           w.net + {{least}}(1 - w.net, w.net_margin + w.pull * (ABS(w.net) - w.net) / 2) AS high,
           w.comments - {{least}}(w.comments, w.comments_margin) AS comments_low,
           w.comments + w.comments_margin AS comments_high, d.audited, d.waiting, w.newer AS unchecked_share
    FROM (
        SELECT subject_key, COUNT(stance) AS audited, COUNT(*) - COUNT(stance) AS waiting
        FROM picks WHERE inside GROUP BY subject_key
    ) d LEFT JOIN wholes w ON w.subject_key = d.subject_key
    """


def topic_estimates(subjects: str, within: str = "TRUE") -> str:
    """Each topic's share of the stances on a subject, from the checks whose reader gave topics.

    Those of each side are scaled to that side's corrected sum. The interval is Wilson's, at Kish's effective size.
    The concatenation keeps a planner from walking all the subject's mentions.
    """
    side = "CASE k.stance WHEN 'positive' THEN e.positive WHEN 'negative' THEN e.negative ELSE e.neutral END"
    half = f"{Z} * SQRT(noise * share * (1 - share) + POWER({Z / 2} * noise, 2))"
    centre, scale = f"share + {Z * Z / 2} * noise", f"(1 + {Z * Z} * noise)"
    return f"""
    WITH {_checks(subjects, within)}, reasoned AS MATERIALIZED (
        SELECT k.subject_key, k.comment_pk, k.chance,
               {side} / k.chance / SUM(1 / k.chance) OVER (PARTITION BY k.subject_key, k.stance) AS stands_for
        FROM checks k
        JOIN corrected e ON e.subject_key = k.subject_key
        JOIN stance_labels l ON l.pk = k.label_pk
        WHERE k.stance != 'none' AND l.topics IS NOT NULL
    ), sums AS (
        SELECT subject_key, COUNT(*) AS audited, SUM(stands_for) AS comments,
               SUM(stands_for * stands_for * (1 - chance)) AS spread
        FROM reasoned GROUP BY subject_key HAVING COUNT(*) >= {FEWEST_WITH_TOPICS} AND SUM(stands_for) > 0
    ), shares AS (
        SELECT g.subject_key, g.theme_pk, g.sign, COUNT(*) AS found, u.audited,
               {{least}}(1, SUM(g.stands_for) / u.comments) AS share, u.spread / u.comments / u.comments AS noise
        FROM (
            SELECT DISTINCT r.subject_key, r.comment_pk, r.stands_for, m.theme_pk, m.sign
            FROM reasoned r JOIN mentions m ON m.comment_pk = r.comment_pk AND m.subject_key || '' = r.subject_key
            WHERE m.sign != 0
        ) g JOIN sums u ON u.subject_key = g.subject_key
        GROUP BY g.subject_key, g.theme_pk, g.sign, u.audited, u.comments, u.spread
    )
    SELECT subject_key, theme_pk, COALESCE(h.name, h.label) AS topic,
           CASE WHEN sign > 0 THEN 'positive' ELSE 'negative' END AS meant,
           share, {_between(0, f"({centre} - {half}) / {scale}", 1)} AS low,
           {_between(0, f"({centre} + {half}) / {scale}", 1)} AS high, found, audited
    FROM shares JOIN themes h ON h.pk = theme_pk
    """


def checks(subjects: str) -> str:
    """The comments behind the estimates: what their reader said, what the model did, and their chance."""
    likeliest = "{greatest}(positive, negative, neutral)"
    sides = " ".join(f"WHEN {side} = {likeliest} THEN '{side}'" for side in _SIDES)
    return f"""
    WITH {_checks(subjects, "TRUE")}
    SELECT subject_key, comment_pk, stance, chance, asked,
           CASE WHEN {likeliest} < {TRUST * COUNTED_FROM - 1e-9} THEN 'none' {sides} END AS expected
    FROM checks
    """
