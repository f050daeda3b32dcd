"""Caption metrics, their intervals and a paired test. Torch is imported only to judge TER.

Each metric has a file here, in which it registers itself with `registry.METRICS`.
"""

from modeling.core.metrics.cider_d import cider
from modeling.core.metrics.evaluation import Evaluation, paired_test
from modeling.core.metrics.left_out import find_left_out
from modeling.core.metrics.predictions import image_ids, read_predictions
from modeling.core.metrics.scoring import evaluate
from modeling.core.metrics.tokenizer import tokenize

__all__ = [
    "Evaluation",
    "cider",
    "evaluate",
    "find_left_out",
    "image_ids",
    "paired_test",
    "read_predictions",
    "tokenize",
]
