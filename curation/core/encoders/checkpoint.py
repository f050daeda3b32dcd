"""Reading a checkpoint's parts with transformers: quietly, and with plain errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from groupcap_common.errors import ModelError
from groupcap_common.hub import ModelFiles, best_device


@contextmanager
def reading(files: ModelFiles, part: str) -> Iterator[None]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise ModelError(
            f"The {part} of {files.name} cannot be loaded ({cause}). "
            "Fetch the model again, or choose another."
        ) from error
    finally:
        logging.set_verbosity(verbosity)


def read_config(files: ModelFiles) -> Any:
    with reading(files, "configuration"):
        return AutoConfig.from_pretrained(files.path, trust_remote_code=False)


def read_model(
    files: ModelFiles, unused: tuple[str, ...] = (), kind: Any = AutoModel, **options: Any
) -> Any:
    """Load the model in float32. Only weights that start with `unused` may be absent."""
    with reading(files, "weights"):
        model, report = kind.from_pretrained(
            files.path,
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
            **options,
        )
    # Transformers would fill these with random numbers.
    missing = sorted(
        key
        for key in report["missing_keys"]
        if not key.startswith(unused) and not key.endswith("num_batches_tracked")
    )
    if missing:
        raise ModelError(
            f"{files.name} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Give a complete checkpoint."
        )
    return model.to(best_device()).eval()


def has_tokenizer(files: ModelFiles) -> bool:
    """Whether it has a tokenizer's files. Without them, transformers builds an empty one."""
    patterns = ("tokenizer.json", "vocab.*", "*.model")
    return any(any(files.path.glob(pattern)) for pattern in patterns)


def read_tokenizer(files: ModelFiles) -> Any:
    if not has_tokenizer(files):
        raise ModelError(f"{files.name} has no tokenizer. Save one in the model's folder.")
    with reading(files, "tokenizer"):
        return AutoTokenizer.from_pretrained(files.path, trust_remote_code=False)
