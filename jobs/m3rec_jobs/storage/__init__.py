"""The warehouse: its paths, locks, atomic writes and serialization."""
