"""The ingested events: Parquet segments, their manifest, deduplication and erasure."""
