"""Train, save and load each run's models."""
