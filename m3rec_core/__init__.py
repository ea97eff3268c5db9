"""Models, features, metrics and ranking rules. They use arrays only, and perform no I/O."""
