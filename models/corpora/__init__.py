"""Labelled corpora, each read into the same examples."""
