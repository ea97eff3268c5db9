"""The pipeline steps, the warehouse that they share, and the command line."""
