"""The questions that the command line asks."""

MOST_DISCUSSED = """
    SELECT subject AS about, comments, positive, negative FROM subject_totals
    WHERE parent IS NULL ORDER BY comments DESC, LOWER(subject) LIMIT 10
"""

SUGGESTED = """
    SELECT subject AS name, comments, authors FROM subject_totals
    WHERE NOT declared ORDER BY comments DESC, subject LIMIT 20
"""
ATTRIBUTION = """
    SELECT opinions, CAST(ROUND(100.0 * declared / opinions) AS INTEGER) || '%' AS declared,
           CAST(ROUND(100.0 * undeclared / opinions) AS INTEGER) || '%' AS undeclared,
           CAST(ROUND(100.0 * unattributed / opinions) AS INTEGER) || '%' AS unattributed
    FROM attribution WHERE opinions > 0
"""
SPELLINGS = """
    SELECT spelling, mentions FROM subject_spellings WHERE subject = :subject ORDER BY mentions DESC, spelling LIMIT 20
"""
THEMES = """
    SELECT theme_id AS id, theme, comments, authors, subject_comments AS out_of FROM subject_themes
    WHERE subject = :subject AND meant = :meant ORDER BY authors DESC, comments DESC, theme LIMIT 10
"""
ALL_THEMES = """
    SELECT t.theme_pk AS id, COALESCE(h.name, h.label) AS theme,
           CAST(SUM(CASE t.sign WHEN 1 THEN t.comments ELSE 0 END) AS BIGINT) AS praised,
           CAST(SUM(CASE t.sign WHEN -1 THEN t.comments ELSE 0 END) AS BIGINT) AS blamed
    FROM tally_themes t JOIN themes h ON h.pk = t.theme_pk LEFT JOIN subjects s ON s.key = t.subject_key
    WHERE s.parent_key IS NULL GROUP BY 1, 2 ORDER BY SUM(t.comments) DESC, 2 LIMIT 50
"""
THEME_WORDS = """
    SELECT LOWER(o.target) AS target, LOWER(o.expression) AS expression, COUNT(*) AS opinions
    FROM mentions m JOIN opinions o ON o.pk = m.opinion_pk
    WHERE m.theme_pk = :id AND m.step = 0 GROUP BY 1, 2 ORDER BY 3 DESC, 2, 1 LIMIT 15
"""

LARGEST_THREADS = """
    SELECT c.platform, c.thread, c.comments, t.title
    FROM (SELECT platform, thread, COUNT(*) AS comments FROM comments GROUP BY 1, 2 ORDER BY 3 DESC, 2 LIMIT 20) c
    LEFT JOIN threads t ON t.id = c.thread AND t.platform = c.platform
    ORDER BY c.comments DESC, c.thread
"""
