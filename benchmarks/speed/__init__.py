"""Each heavy step beside its peer. A step is a module with `compare(bench)` and `GROWTH`."""
