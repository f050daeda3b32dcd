"""The comparisons of Takahashi et al. (2024) and the contrastive ones, from release to tables."""

from modeling.core.experiments.plan import COMPARISONS, CONTRASTIVE_COMPARISONS
from modeling.core.experiments.run import run_experiments

__all__ = ["COMPARISONS", "CONTRASTIVE_COMPARISONS", "run_experiments"]
