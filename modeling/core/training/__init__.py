"""Train a captioner into a run's folder. Torch is imported only once the inputs are checked."""

from modeling.core.training.run import train, train_on

__all__ = ["train", "train_on"]
