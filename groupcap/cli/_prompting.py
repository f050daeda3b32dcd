"""The flags with which `caption` prompts a chat model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli.model_options import EXISTING_FILE

if TYPE_CHECKING:
    from curation.core.chat.store import ReplyStore

FILE_FLAGS = ("videos", "cache", "language")
# These settings follow from other flags.
IMPLIED_SETTINGS = ("chat_model", "inputs", "prompt")


def cache_flag() -> click.Option:
    text = "Keep a chat model's replies in this file, to resume or repeat without sending again."
    return click.Option(["--cache"], type=click.Path(dir_okay=False, path_type=Path), help=text)


def prompting_flags() -> list[click.Option]:
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    prompt = "A chat model's prompt. The videos follow it, or stand where it says {videos}."
    return [
        click.Option(
            ["--videos"],
            type=folder,
            help="The clips or a release with clips, for a chat model to see frames of.",
        ),
        click.Option(["--prompt"], type=EXISTING_FILE, help=prompt),
        click.Option(
            ["--language"], help="The language that a chat model is to write in, as a tag."
        ),
        cache_flag(),
    ]


def implied_settings(options: dict[str, Any], captions: Path | None) -> dict[str, Any]:
    from curation.core.formats.text import read_text
    from groupcap_common.errors import InputError

    if not (captions or "videos" in options):
        raise InputError("A chat model needs --videos DIR for frames, --captions FILE, or both.")
    settings = {
        "inputs": "captions" if "videos" not in options else "both" if captions else "frames"
    }
    if "prompt" in options:
        settings["prompt"] = read_text(path := Path(options["prompt"]))
        if not settings["prompt"].strip():
            raise InputError(f"{path.name} is empty, so it is no prompt.")
    return settings


def reply_store(cache: Path | None, chat_model: str) -> "ReplyStore":
    """What an endpoint answered is always kept, since it may have been paid for."""
    from curation.core.chat.names import is_remote
    from curation.core.chat.store import FileReplies, ReplyStore, default_cache

    if cache or is_remote(chat_model):
        return FileReplies(cache or default_cache())
    return ReplyStore()
