"""The settings of a prompted captioner."""

import re
from dataclasses import dataclass

from curation.core.chat.limits import ChatLimits
from curation.core.encoders import DEFAULT_TEXT_ENCODER
from groupcap_common.errors import InputError
from groupcap_common.options import option
from modeling.core.captioners.settings import Settings

MAX_PROMPT_LENGTH = 20_000
_PLACEHOLDER = re.compile(r"\{+\s*videos\s*\}+", re.I)
INPUTS = {name: name for name in ("captions", "frames", "both")}


@dataclass(frozen=True)
class PromptedSettings(Settings, ChatLimits):
    model_fields = ("chat_model", "encoder")
    text_encoder_field = "encoder"

    chat_model: str = option("", "The chat model", "As openai:NAME or hf:NAME.")
    inputs: str = option("captions", "What it is shown of each video", choices=INPUTS)
    shots: int = option(0, "Examples", "The nearest groups of train.", maximum=50)
    frames: int = option(4, "Frames of each video", minimum=1, maximum=64)
    max_videos: int = option(8, "Videos read per group: the first that have inputs", minimum=1)
    max_captions: int = option(5, "Captions read per video", minimum=1)
    encoder: str = option(DEFAULT_TEXT_ENCODER, "The sentence encoder: a hub model or its folder")
    prompt: str = option(
        "",
        "In place of the default prompt",
        "The videos follow it, or stand where it says {videos}.",
        max_length=MAX_PROMPT_LENGTH,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.prompt) > MAX_PROMPT_LENGTH or "\0" in self.prompt:
            raise InputError(
                f"The prompt must be text of {MAX_PROMPT_LENGTH:,} characters at most."
            )
        if _PLACEHOLDER.findall(self.prompt) not in ([], ["{videos}"]):
            raise InputError("A prompt may say {videos} once, and spelt just so.")

    @property
    def shows_captions(self) -> bool:
        return self.inputs != "frames"

    @property
    def shows_frames(self) -> bool:
        return self.inputs != "captions"
