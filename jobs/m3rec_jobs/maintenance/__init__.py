"""Retention and player erasure across the warehouse."""
