"""The part of `score` that judges videos with no captions by their frames."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli._prompting import reply_store
from groupcap.cli.options import flag_of
from groupcap.cli.terminal import note

if TYPE_CHECKING:
    from curation.core.formats.groups import GroupLine
    from groupcap_common.progress import Progress


def frame_flags() -> list[click.Option]:
    from curation.core.chat.limits import ChatLimits
    from groupcap_common.options import options_of

    return [
        click.Option(
            ["--videos"],
            type=click.Path(exists=True, file_okay=False, path_type=Path),
            help="The clips. A video with no captions then gets its fit from its frames.",
        ),
        click.Option(
            ["--frame-judge"],
            metavar="MODEL",
            help="For --videos: openai:NAME, hf:NAME, or an encoder other than the default.",
        ),
        click.Option(["--frames"], type=click.IntRange(1, 64), help="How many it sees of a clip."),
        *map(flag_of, options_of(ChatLimits)),
    ]


def judge_by_frames(
    lines: Sequence["GroupLine"],
    rows: Sequence[dict[str, Any]],
    options: Mapping[str, Any],
    language: str,
    cache: Path | None,
    progress: "Progress",
) -> None:
    """Fill in the fits that scoring has left unknown, where --videos has the clip."""
    from curation.core.chat.clip_files import clips_in_folder
    from curation.core.english_only import why_not_english
    from curation.core.formats.groups import merge_references
    from curation.core.scoring.frame_judges import fill_fits
    from curation.core.scoring.frame_options import FIT_FROM_FRAMES, OWN_ENCODER
    from groupcap_common.errors import InputError

    unknown = []
    for line, row in zip(lines, rows, strict=True):
        objects = [*row["videos"], *(row["references"] if line.references else ())]
        for member, holder in zip([*line.videos, *line.references], objects, strict=True):
            holder.pop("fit_from", None)
            if holder["fit"] is None:
                unknown.append((line.caption or "", member.video_id, holder))
        row["signatures"].pop(FIT_FROM_FRAMES, None)
    if not (options["videos"] and unknown):
        return
    clips = clips_in_folder(options["videos"], merge_references(lines))
    if not (wanted := [one for one in unknown if one[1] in clips]):
        note(f"--videos has no clip of any video that lacks a fit, such as {unknown[0][1]}.")
        return
    if options["frame_judge"] == OWN_ENCODER:
        options = {**options, "frame_judge": None}
    if not options["frame_judge"] and (
        reason := why_not_english("The default encoder", language, [one[0] for one in wanted])
    ):
        raise InputError(f"{reason} Name a --frame-judge that reads the language.")
    judge = _judge(clips, options, cache, progress)
    judged = fill_fits(wanted, judge, progress)
    for row in rows:
        row["signatures"][FIT_FROM_FRAMES] = judge.signature
    note(f"Judged {judged:,} of the {len(unknown):,} others by their frames: {judge.signature}")


def _judge(clips: Any, options: Mapping[str, Any], cache: Path | None, progress: "Progress") -> Any:
    from curation.core.chat.asking import Chat
    from curation.core.chat.limits import ChatLimits
    from curation.core.chat.names import is_chat_model
    from curation.core.encoders import DEFAULT_FRAMES, DEFAULT_VIDEO_ENCODER, load_video_encoder
    from curation.core.scoring.frame_judges import ChatJudge, TextTowerJudge
    from curation.core.scoring.frame_options import CHAT_FRAMES

    name, frames = options["frame_judge"] or DEFAULT_VIDEO_ENCODER, options["frames"]
    if not is_chat_model(name):
        encoder = load_video_encoder(name, frames=frames or DEFAULT_FRAMES, progress=progress)
        return TextTowerJudge(encoder, clips)
    limits = ChatLimits(**{one.name: options[one.name] for one in fields(ChatLimits)})
    chat = Chat(name, limits, reply_store(cache, name), progress, note)
    return ChatJudge(chat, clips, frames or CHAT_FRAMES)
