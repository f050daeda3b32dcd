"""Find a pretrained model's files: in a folder, in the local cache, or on the Hugging Face hub."""

import hashlib
import io
import json
import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from groupcap_common.errors import ModelError, ModelUnavailable
from groupcap_common.progress import Progress, silent

if TYPE_CHECKING:
    import torch


_SETTINGS_ENDINGS = (".json", ".txt", ".model", ".jinja")
# In order of preference. Repositories often hold the same weights in several formats.
_WEIGHTS = (("model", ".safetensors"), ("pytorch_model", ".bin"))
_INPUT_SETTINGS = ("tokenizer.json", "tokenizer_config.json", "preprocessor_config.json")
# Records of how a model was trained. Nothing reads them, and a mirror may list but not hold them.
_TRAINING_RECORDS = ("data_config.json", "trainer_state.json", "_results.json")
_MEGABYTE = 1_000_000


@dataclass(frozen=True)
class ModelFiles:
    path: Path
    name: str
    revision: str


def best_device(mps: bool = False) -> "torch.device":
    """CUDA where present, and with `mps` Apple's GPU too."""
    import torch

    if mps and torch.backends.mps.is_available():
        return torch.device("mps")
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fetch_model(name_or_folder: str | Path, progress: Progress = silent) -> ModelFiles:
    """A model that is in the cache is used as it is, so scores do not drift with the hub.

    `owner/name@revision` asks for one revision.
    """
    if folder := _named_folder(str(name_or_folder)):
        return _from_folder(folder)
    name, _, revision = str(name_or_folder).partition("@")
    snapshot = _cached(name, revision or None) or _download(name, revision or None, progress)
    return ModelFiles(snapshot, name, snapshot.name)


def weights_file(name: str | Path) -> ModelFiles | None:
    """A model that is one file of weights, if the name is a file's."""
    if not (path := Path(name).expanduser()).is_file():
        return None
    with path.open("rb") as file:
        revision = hashlib.file_digest(file, "sha256").hexdigest()[:40]
    return ModelFiles(path.resolve(), path.name, revision)


def is_at_hand(name_or_folder: str) -> bool:
    """Whether `fetch_model` would need no download."""
    if Path(name_or_folder).expanduser().is_file():
        return True
    if folder := _named_folder(name_or_folder):
        return bool(_model_files(folder))
    name, _, revision = name_or_folder.partition("@")
    return _cached(name, revision or None) is not None


def _named_folder(text: str) -> Path | None:
    folder = Path(text).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if folder.is_absolute() or text.startswith((".", "~")) or not text:
        raise ModelError(f"The model folder {text} does not exist.")
    return None


def _model_files(folder: Path) -> list[str]:
    names = sorted(path.name for path in folder.iterdir() if path.is_file())
    if "config.json" not in names or not _weights(names):
        raise ModelError(
            f"{folder} holds no model: it needs config.json and model.safetensors, "
            "as `save_pretrained` writes them."
        )
    return _settings(names) + _weights(names)


def _from_folder(folder: Path) -> ModelFiles:
    digest = hashlib.sha256()
    for name in _model_files(folder):
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return ModelFiles(folder, folder.name, digest.hexdigest()[:40])


def _settings(names: list[str]) -> list[str]:
    return [
        name
        for name in names
        if name.endswith(_SETTINGS_ENDINGS) and ("/" not in name or name == "1_Pooling/config.json")
    ]


def _weights(names: list[str]) -> list[str]:
    for stem, ending in _WEIGHTS:
        found = [
            name
            for name in names
            if name == stem + ending or (name.startswith(f"{stem}-") and name.endswith(ending))
        ]
        if found:
            return found
    return []


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except errors.HFValidationError as error:
        raise ModelError(f"{name} is neither a folder nor a model name like owner/name.") from error
    if not isinstance(config, str):
        return None
    snapshot = Path(config).parent
    names = [path.name for path in snapshot.iterdir()]
    weights = _weights(names)
    if not weights or not set(_INPUT_SETTINGS).intersection(names):
        return None
    index = snapshot / f"{weights[0].split('-')[0]}{Path(weights[0]).suffix}.index.json"
    if index.exists() and not set(json.loads(index.read_text())["weight_map"].values()) <= {*names}:
        return None
    return snapshot


def _download(name: str, revision: str | None, progress: Progress) -> Path:
    import httpx2
    from huggingface_hub import errors, model_info

    progress(f"Downloading {name}")
    try:
        listed = model_info(name, revision=revision, timeout=30).siblings or []
        names = [
            file.rfilename for file in listed if not file.rfilename.endswith(_TRAINING_RECORDS)
        ]
        if "config.json" not in names or not _weights(names):
            raise ModelError(f"{name} has no weights in a format that transformers reads.")
        # Weights come last, so that their presence says that the rest has arrived.
        for filename in _settings(names) + _weights(names):
            path = _download_file(name, filename, revision, progress)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise ModelError(
            f"The Hugging Face hub has no model {name} that you may read. Check the spelling, "
            "or set HF_TOKEN if the model is private or gated."
        ) from error
    except (OSError, httpx2.HTTPError) as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise ModelUnavailable(
            f"Could not download {name} ({cause}). Check the name, the connection and the free "
            "disk space, then try again. Behind a firewall, set HTTPS_PROXY or HF_ENDPOINT, or "
            f"run `hf download {name} --local-dir FOLDER` elsewhere and give that folder as the "
            "model."
        ) from error
    return path.parent


def _download_file(name: str, filename: str, revision: str | None, progress: Progress) -> Path:
    """The hub's client may count bytes on any thread, and `progress` belongs to the caller's."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    bars: list[tqdm] = []
    result: Future[str] = Future()

    class HiddenBar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **{**options, "file": io.StringIO(), "disable": False})
            bars.append(self)

    def download() -> None:
        try:
            result.set_result(
                hf_hub_download(name, filename, revision=revision, tqdm_class=HiddenBar)
            )
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=download, daemon=True).start()
    while not wait([result], timeout=0.5).done:
        done, total = (bars[0].n, bars[0].total or 0) if bars else (0, 0)
        progress(f"Downloading {name} (MB)", int(done // _MEGABYTE), int(total // _MEGABYTE))
    return Path(result.result())
