"""What users ask of the stored results: subjects, topics, queries, exports and alerts."""
