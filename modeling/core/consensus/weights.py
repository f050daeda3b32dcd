"""The weighted method's model, as `python -m benchmarks.consensus DATA_DIR fit` prints it.

It was fitted on the tuning half of AbstrActs val, with all-MiniLM-L6-v2 as the encoder.
"""

__all__ = ["WEIGHTS"]

WEIGHTS = {
    "similarity": 0.43,
    "repeats": 0.9,
    "bank_videos": 0.0,
    "support": 0.6,
    "shared": 0.4,
    "topic": 0.33,
    "shared_topic": 0.0,
    "detail": -0.2,
    "length": 0.25,
    "own": 0.8,
    "own_support": 0.7,
    "own_shared": 0.9,
}
