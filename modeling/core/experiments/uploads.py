"""The rows of an experiment that come from files of predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.core.formats.groups import Group
from curation.core.formats.reading import Reading
from groupcap_common.errors import InputError
from modeling.core.metrics import read_predictions


@dataclass(frozen=True)
class Upload:
    name: str
    inputs: str
    seeds: Sequence[Sequence[str]]  # for each file, a caption for each group

    @property
    def key(self) -> str:
        return f"file:{self.name}"


def read_uploads(
    files: Mapping[str, Sequence[Path]],
    inputs: Mapping[str, str],
    groups: Sequence[Group],
    note: Callable[[str], None],
) -> list[Upload]:
    """A system for each name, whose files are its seeds. `inputs` says what each one read."""
    if unknown := inputs.keys() - files.keys():
        raise InputError(
            f"Inputs are stated for {min(unknown)!r}, but no predictions have that name."
        )
    uploads = []
    for name, paths in files.items():
        if not paths or len({Path(path).resolve() for path in paths}) < len(paths):
            raise InputError(f"Give {name!r} one file of predictions for each seed, each once.")
        seeds = []
        for path in paths:
            seeds.append(read_predictions(path, groups, reading=(reading := Reading())))
            for remark in reading.remarks():
                note(remark)
        uploads.append(Upload(name, inputs.get(name) or "not stated", seeds))
    return uploads
