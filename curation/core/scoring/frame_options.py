"""What a user sets of the judge that looks at videos with no captions."""

from dataclasses import dataclass

from curation.core.chat.limits import ChatLimits
from groupcap_common.options import option

# The kind of its stored scores, and the key of its signature in files.
FIT_FROM_FRAMES = "fit_from_frames"
# These stand in place of a model's name.
OWN_ENCODER, OFF = "encoder", "off"
CHAT_FRAMES = 4


@dataclass(frozen=True, kw_only=True)
class FrameJudgeOptions(ChatLimits):
    frame_judge: str = option(
        OWN_ENCODER,
        "Frame judge",
        f"It judges videos with no captions. Give '{OWN_ENCODER}' for the collection's own, "
        f"another CLIP-family model, openai:NAME, hf:NAME, or '{OFF}'.",
    )
    frames: int | None = option(
        None,
        "Frames of each clip",
        f"By default {CHAT_FRAMES} for a chat model, and an encoder's usual number.",
        minimum=1,
        maximum=64,
    )
    send_test: bool = option(
        False,
        "Send test captions to the endpoint too",
        "They are held back by default, since you may yet withhold them.",
    )
