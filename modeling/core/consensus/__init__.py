"""Group captions with no training, from the videos' own captions and a bank of captioned groups."""

from modeling.core.consensus.captioner import ConsensusCaptioner
from modeling.core.consensus.settings import VARIANTS, ConsensusSettings
from modeling.core.metrics.grounded import copy_baseline

__all__ = ["VARIANTS", "ConsensusCaptioner", "ConsensusSettings", "copy_baseline"]
