"""Release unused memory, so that driver and worker peaks do not add up on one machine."""

import ctypes

import pyarrow as pa


def release_memory() -> None:
    """Return freed memory to the operating system. Allocators otherwise retain it for reuse."""
    pa.default_memory_pool().release_unused()
    malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it
    if malloc_trim:
        malloc_trim(0)
