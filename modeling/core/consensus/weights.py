"""The weighted method's model, as `python -m benchmarks.consensus DATA_DIR fit` prints it.

It was fitted on the tuning half of AbstrActs val, with all-MiniLM-L6-v2 as the encoder.
"""

WEIGHTS = {
    "similarity": 0.07,
    "repeats": 1.04,
    "context": -0.9,
    "around_context": 0.7,
    "wide_context": 0.62,
    "around_support": 0.35,
    "support": -0.08,
    "shared": 0.38,
    "topic": 0.16,
    "shared_topic": 0.54,
    "detail": 0.0,
    "length": 0.02,
    "own": 0.24,
    "own_rivals": -0.37,
    "own_support": 0.32,
    "own_shared": 0.45,
    "own_topic": 0.6,
    "own_shared_topic": 0.8,
    "own_detail": -0.16,
    "own_length": -0.23,
}
