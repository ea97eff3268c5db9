"""The published Delta tables, the `runs` table, and the commits that change the live run."""
