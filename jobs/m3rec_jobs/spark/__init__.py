"""The Spark session, cluster checks and Parquet I/O."""
