"""Player groups: k-means on player features, and a profile of each group."""
