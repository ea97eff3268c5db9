"""Find and parse raw log files, and write their events to the event store."""
