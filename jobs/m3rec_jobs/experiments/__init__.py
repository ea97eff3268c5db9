"""A/B tests: arm assignment and results."""
