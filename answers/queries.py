"""The questions about names and words that only the command line asks. `counting/` counts the comments."""

ATTRIBUTION = """
    SELECT opinions, CAST(ROUND(100.0 * declared / opinions) AS INTEGER) || '%' AS declared,
           CAST(ROUND(100.0 * undeclared / opinions) AS INTEGER) || '%' AS undeclared,
           CAST(ROUND(100.0 * unattributed / opinions) AS INTEGER) || '%' AS unattributed
    FROM attribution WHERE opinions > 0
"""
SPELLINGS = """
    SELECT spelling, mentions FROM subject_spellings WHERE subject = :subject ORDER BY mentions DESC, spelling LIMIT 20
"""
THEME_WORDS = """
    SELECT LOWER(o.target) AS target, LOWER(o.expression) AS expression, COUNT(*) AS opinions
    FROM mentions m JOIN opinions o ON o.pk = m.opinion_pk
    WHERE m.theme_pk = :id AND m.step = 0 GROUP BY 1, 2 ORDER BY 3 DESC, 2, 1 LIMIT 15
"""
