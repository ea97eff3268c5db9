"""A/B tests: arm assignment, the baseline models of the paper's online test, and statistics."""
