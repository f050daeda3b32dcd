"""The models that can be trained, and their settings. Free of torch."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from curation.core.errors import InputError

__all__ = [
    "CONTEXTS",
    "MAX_TRAVERSAL",
    "MODELS",
    "POOLINGS",
    "PRESETS",
    "ModelInfo",
    "TrainingConfig",
    "make_config",
    "parse_settings",
    "traversal_problem",
]


@dataclass(frozen=True)
class ModelInfo:
    """`needs` is what training takes and `reads` what captioning takes: "features", "captions"."""

    title: str
    description: str
    needs: tuple[str, ...]
    reads: str


MODELS = {
    "concat": ModelInfo(
        "End to end, concatenation",
        "Joins the videos' features frame by frame.",
        needs=("features",),
        reads="features",
    ),
    "soft-align": ModelInfo(
        "End to end, soft alignment",
        "Aligns the other videos' frames to the first video's by cosine, then joins them.",
        needs=("features",),
        reads="features",
    ),
    "set": ModelInfo(
        "Set model",
        "Reads any number of videos, in any order, with shared weights.",
        needs=("features",),
        reads="features",
    ),
    "single-video": ModelInfo(
        "Single-video captioner",
        "Learns each video's own captions from its features, and describes one video.",
        needs=("features", "captions"),
        reads="features",
    ),
    "cascade": ModelInfo(
        "Cascade",
        "Describes each video, then writes the group's caption from those descriptions.",
        needs=("features", "captions"),
        reads="features",
    ),
    "cascade-gold": ModelInfo(
        "Cascade (gold)",
        "The cascade's second half alone, reading one of each video's own captions.",
        needs=("captions",),
        reads="captions",
    ),
    "t5": ModelInfo(
        "T5",
        "A pretrained T5, fine-tuned on one caption of each video, joined.",
        needs=("captions",),
        reads="captions",
    ),
    "contrastive": ModelInfo(
        "Contrastive",
        "Pools the targets' frames and the references', and says what only the targets share.",
        needs=("features",),
        reads="features",
    ),
}
# The contrastive model's choices, each with its title.
POOLINGS = {
    "average": "Average",
    "traversal": "Traversal",
    "era": "ERA",
    "centred-era": "Centred ERA",
    "belief-propagation": "Belief propagation",
}
CONTEXTS = {
    "none": "none",
    "subtract": "subtract",
    "refinery": "refinery",
    "refinery-igc": "refinery with IGC",
}
MAX_TRAVERSAL = 10**7  # ways to pick one frame of each video of a group


def _number(default: float, low: float, high: float, text: str) -> Any:
    return field(default=default, metadata={"help": text, "range": (low, high)})


def _option(default: str | bool, text: str, *choices: str) -> Any:
    return field(default=default, metadata={"help": text, "choices": choices})


@dataclass(frozen=True)
class TrainingConfig:
    """Every setting of a run. Each field's metadata has its `help`, and `range` or `choices`."""

    model: str = _option("soft-align", "The model", *MODELS)
    seed: int = _number(0, 0, 2**31 - 1, "Seeds the weights, the batches and every draw")
    videos: int = _number(2, 0, 64, "Videos read of a group: the first N, 1 at random, 0 all")
    max_frames: int = _number(32, 1, 1024, "Longer videos are sampled evenly down to this")
    max_words: int = _number(30, 1, 200, "Captions are cut to this many words")
    min_word_count: int = _number(2, 1, 1000, "Rarer words of the training captions are unknown")
    normalize: bool = _option(True, "Centre input vectors on the training mean, at unit length")
    skip_missing: bool = _option(False, "Leave out videos that lack their input")
    embeddings: str = _option(
        "sentence-transformers/all-MiniLM-L6-v2",
        "A cascade's word vectors: a fastText .vec file, a hub model or its folder",
    )
    pretrained: str = _option("google-t5/t5-small", "The T5 to fine-tune: a hub model or a folder")
    references: int = _number(-1, -1, 10_000, "Contrastive: the first N references; -1 all")
    pooling: str = _option("belief-propagation", "Contrastive: how frames are weighted", *POOLINGS)
    pooling_scale: float = _number(4.0, 0, 30, "Contrastive: a frame's squared norm in pooling")
    random_features: int = _number(256, 1, 65_536, "Contrastive: ERA's number of random vectors")
    context: str = _option("refinery-igc", "Contrastive: how references are used", *CONTEXTS)
    igc_weight: float = _number(0.001, 0, 100, "Contrastive: the weight of the IGC loss")
    width: int = _number(128, 2, 4096, "The Transformer's width")
    heads: int = _number(4, 1, 64, "Attention heads")
    feed_forward: int = _number(256, 1, 16384, "Width of the feed-forward layers")
    encoder_layers: int = _number(1, 1, 48, "Encoder layers")
    decoder_layers: int = _number(2, 1, 48, "Decoder layers")
    dropout: float = _number(0.1, 0, 0.95, "Dropout")
    label_smoothing: float = _number(0.1, 0, 0.5, "Label smoothing of the training loss")
    batch_size: int = _number(32, 1, 8192, "Examples in a step")
    learning_rate: float = _number(1e-3, 1e-8, 1, "Adam's learning rate")
    warmup_steps: int = _number(30, 0, 10**6, "Steps over which the learning rate rises")
    clip_norm: float = _number(1.0, 0, 10**6, "Largest gradient norm; 0 for no limit")
    epochs: int = _number(60, 1, 10**5, "The most epochs of a stage")
    patience: int = _number(6, 0, 10**5, "Stop after this many epochs without gain; 0 never")
    select_by: str = _option("loss", "The validation figure that picks the best", "loss", "cider")
    precision: str = _option(
        "auto", "Number format; auto is mixed on CUDA", "auto", "float32", "bfloat16", "float16"
    )
    beam: int = _number(3, 1, 64, "Beam size; 1 is greedy")
    length_penalty: float = _number(1.0, 0, 5, "Beams compete by log probability / length ** this")
    block_repeats: bool = _option(True, "Never write the same three words twice; not for T5")

    def __post_init__(self) -> None:
        for setting in dataclasses.fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))
        if self.width % self.heads:
            raise InputError(f"width ({self.width}) must be a multiple of heads ({self.heads}).")
        if self.model == "single-video" and self.videos != 1:
            raise InputError(f"single-video reads one video, so videos cannot be {self.videos}.")
        if self.videos == 0 and self.model not in ("set", "t5", "contrastive"):
            raise InputError(
                f"{self.model} reads a fixed number of videos, so videos cannot be 0 (all). "
                "Give the largest group's size, or use the set model."
            )

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "TrainingConfig":
        for name in values:
            _setting(name)
        return cls(**values)


PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "paper": {
        "width": 512,
        "heads": 8,
        "feed_forward": 512,
        "encoder_layers": 3,
        "decoder_layers": 3,
        "dropout": 0.5,
        "batch_size": 128,
        "learning_rate": 1e-4,
        "epochs": 500,
        # The paper mentions none of the following, so its refinements are off.
        "label_smoothing": 0.0,
        "warmup_steps": 0,
        "clip_norm": 0.0,
        "normalize": False,
        "block_repeats": False,
        "max_frames": 128,
        "patience": 30,
    },
}

_MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    "set": {"videos": 0},
    "single-video": {"videos": 1},
    "contrastive": {"videos": 0, "max_frames": 10},
}
_CONTRASTIVE_PAPER = {
    "pooling": "era",
    "max_words": 15,
    "learning_rate": 5e-5,
    "batch_size": 32,
    "beam": 5,
    # Ours. Frames that are not centred all look alike to the pooling.
    "normalize": True,
    "dropout": 0.1,
    "epochs": 100,
    "patience": 10,
}
_T5_PRESETS: dict[str, dict[str, Any]] = {
    "small": {"batch_size": 16, "learning_rate": 5e-4, "epochs": 8, "patience": 2},
    "paper": {"patience": 5},
}
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "a name"}


def make_config(model: str, preset: str = "small", **overrides: Any) -> TrainingConfig:
    """A preset's settings for a model, with some changed."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    values = PRESETS[preset] | _MODEL_DEFAULTS.get(model, {})
    if model == "t5":
        values |= _T5_PRESETS[preset]
    if (model, preset) == ("contrastive", "paper"):
        values |= _CONTRASTIVE_PAPER
    return TrainingConfig.from_dict(values | overrides | {"model": model})


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Turn texts such as "width=256" into overrides for `make_config`."""
    values: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"Write a setting as NAME=VALUE, such as width=256, not {pair!r}.")
        setting = _setting(name.replace("-", "_"))
        if setting.name == "model":
            raise InputError("The model is not a setting: choose it with its own option.")
        kind: type = type(setting.default)
        try:
            value = {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise InputError(f"{setting.name} must be {_KINDS[kind]}, not {text!r}.") from None
        values[setting.name] = value
    return values


def traversal_problem(videos: int, frames: int) -> str:
    """Why Traversal cannot pool this many videos together, or nothing if it can."""
    if frames ** min(videos, MAX_TRAVERSAL.bit_length()) <= MAX_TRAVERSAL:
        return ""
    return (
        f"Traversal of {videos:,} videos with {frames:,} frames would score {frames}^{videos} "
        f"combinations, and holds at most {MAX_TRAVERSAL:,}. Use pooling=belief-propagation, or "
        "lower max_frames, videos or references."
    )


def _setting(name: str) -> dataclasses.Field[Any]:
    settings = {setting.name: setting for setting in dataclasses.fields(TrainingConfig)}
    if name in settings:
        return settings[name]
    close = difflib.get_close_matches(name, settings, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(settings)}."
    raise InputError(f"There is no setting {name!r}. {advice}")


def _checked(setting: dataclasses.Field[Any], value: Any) -> Any:
    kind: type = type(setting.default)
    if type(value) not in ((int, float) if kind is float else (kind,)) or value == "":
        raise InputError(f"{setting.name} must be {_KINDS[kind]}, not {value!r}.")
    if "range" in setting.metadata:
        low, high = setting.metadata["range"]
        if not low <= value <= high:
            raise InputError(f"{setting.name} must be from {low:,} to {high:,}, not {value}.")
    choices = setting.metadata.get("choices")
    if choices and value not in choices:
        raise InputError(f"{setting.name} must be one of {', '.join(choices)}, not {value!r}.")
    return kind(value)
