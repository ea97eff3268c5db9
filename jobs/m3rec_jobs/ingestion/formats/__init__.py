"""Readers for the supported log file formats."""
