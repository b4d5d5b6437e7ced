"""What users ask of the stored results: subjects, themes, queries, exports and alerts."""
