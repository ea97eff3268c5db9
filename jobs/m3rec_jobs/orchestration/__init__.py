"""Start, resume and backfill runs, select their parent runs, and report their status."""
