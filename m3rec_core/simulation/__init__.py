"""A seeded game simulation: its items, its players, and the events that they generate each day.

Days are indexed from 0. All modules share one random generator, so reordering any two draws
changes the output for every seed.
"""
