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
    WHERE subject = :subject AND meant = :meant ORDER BY authors DESC, comments DESC, theme_id LIMIT 10
"""

LARGEST_THREADS = """
    SELECT c.platform, c.thread, c.comments, t.title
    FROM (SELECT platform, thread, COUNT(*) AS comments FROM comments GROUP BY 1, 2 ORDER BY 3 DESC, 2 LIMIT 20) c
    LEFT JOIN threads t ON t.id = c.thread AND t.platform = c.platform
    ORDER BY c.comments DESC, c.thread
"""
