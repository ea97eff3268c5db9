"""Players' daily series, and the feature vectors that summarize them at any cutoff day."""
