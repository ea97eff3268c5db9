"""Spark transforms that build the per-player tables, and the readers of those tables."""
