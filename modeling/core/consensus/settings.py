"""What the consensus captioner reads, and which method it uses."""

from dataclasses import dataclass

from curation.core.encoders import DEFAULT_TEXT_ENCODER
from groupcap_common.errors import InputError
from groupcap_common.options import option
from modeling.core.captioners.settings import Settings


@dataclass(frozen=True)
class ConsensusSettings(Settings):
    model_fields, text_encoder_field = ("encoder",), "encoder"

    method: str = "weighted"
    neighbours: int = option(
        150, "Captions of train retrieved for a group", minimum=1, maximum=1000
    )
    max_videos: int = option(32, "Videos read per group: the first with captions", minimum=1)
    max_captions: int = option(20, "Captions read per video", minimum=1)
    linked_videos: int = option(
        32,
        "Videos of overlapping groups that are read too",
        "They help where a video's captions are few or wrong. With 0, each group is read alone.",
        maximum=1000,
    )
    encoder: str = option(DEFAULT_TEXT_ENCODER, "The sentence encoder: a hub model or its folder")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in ("weighted", "plain"):
            raise InputError(f"The consensus method is weighted or plain, not {self.method!r}.")


VARIANTS = {
    "weighted": ConsensusSettings(),
    "plain": ConsensusSettings(method="plain", neighbours=30, linked_videos=0),
}
