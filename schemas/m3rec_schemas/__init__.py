"""The game file's config classes, and one contract per table."""
