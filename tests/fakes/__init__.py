"""Stand-ins on loopback for the paid crowd platforms, which the real clients talk to."""
