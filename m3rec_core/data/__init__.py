"""Array-backed data structures: time series, interactions, baskets, vocabularies and catalogs."""
