"""The sections of the game file."""
