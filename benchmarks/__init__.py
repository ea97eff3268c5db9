"""The benchmarks. Run one with `python -m benchmarks NAME`."""
