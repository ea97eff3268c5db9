"""Models of the items that a player buys on their next purchase day (Bertens et al., 2018)."""
