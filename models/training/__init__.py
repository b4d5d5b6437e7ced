"""Recipes in, models out."""
