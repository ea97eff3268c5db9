"""Ranking metrics, and the definition of the label that all models predict."""
