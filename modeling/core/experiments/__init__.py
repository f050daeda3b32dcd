"""The comparisons of Takahashi et al. (2024), from a release to finished tables."""

from modeling.core.experiments.plan import COMPARISONS
from modeling.core.experiments.run import run_experiments

__all__ = ["COMPARISONS", "run_experiments"]
