from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli import _prompting as prompting
from groupcap.cli._workspace import given
from groupcap.cli.model_options import EXISTING_FILE, EXISTING_PATH, RegistryCommand, fps_flag
from groupcap.cli.options import flag_of
from groupcap.cli.terminal import note, print_json, terminal_progress

if TYPE_CHECKING:
    from curation.core.formats.groups import Group
    from modeling.core.captioners.registry import BaseCaptioner


def _untrained() -> dict[str, "BaseCaptioner"]:
    from modeling.core.captioners.registry import CAPTIONERS

    return {name: each for name, each in CAPTIONERS.items() if not each.trains}


def _flags() -> list[click.Option]:
    """--model, and a flag for each setting of a captioner that needs no training."""
    captioners = _untrained()
    settings = {
        name: each
        for captioner in sorted(captioners.values(), key=lambda c: c.name != "prompted")
        for name, each in captioner.settings_class.declared().items()
        if captioner.name != "prompted" or name not in prompting.IMPLIED_SETTINGS
    }
    names = [name for name in captioners if name != "prompted"]
    models = f"{', '.join(names)}, openai:NAME, hf:NAME, or a run's folder."
    return [
        click.Option(["--model"], default="consensus", help=models),
        *(flag_of(each, with_default=False) for each in settings.values()),
        # A plugin's setting keeps its flag, whose text serves a chat model too.
        *(flag for flag in prompting.prompting_flags() if flag.name not in settings),
        fps_flag(),
    ]


@click.command("caption", cls=RegistryCommand, flags=_flags)
@click.argument("groups_file", metavar="GROUPS", type=EXISTING_FILE)
@click.option("--captions", type=EXISTING_FILE, help="The videos' own captions.")
@click.option("--features", type=EXISTING_PATH, help="The videos' frame features.")
@click.option("--train", type=EXISTING_FILE, help="Captioned groups to draw on.")
@click.option("--nli-model", help="Another entailment model, by hub name or folder.")
@click.option("--beam", type=click.IntRange(min=1), help="A run's beam width, if not its own.")
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print COCO result JSON, with intermediate captions or a chat model's replies.",
)
def command(
    groups_file: Path, captions: Path | None, model: str, as_json: bool, **options: Any
) -> None:
    """Write one caption per group, one to a line.

    GROUPS needs no captions, and any that it has are not used.
    """
    from curation.core.chat.clip_files import clips_in_folder
    from curation.core.formats.captions import read_captions_unmapped
    from curation.core.formats.clip_features import ClipFeatures, clips_of_groups
    from curation.core.formats.features import open_features
    from curation.core.formats.groups import merge_references, read_groups
    from curation.core.languages import ENGLISH, parse_language
    from curation.core.scoring.entailment import DEFAULT_NLI_MODEL, NliModel
    from curation.core.scoring.text import clean_caption
    from groupcap_common.errors import InputError
    from modeling.core.captioners.registry import Context, load_captioner
    from modeling.core.data.corpus import Corpus, stated_kind
    from modeling.core.data.inputs import mined_leak, wrong_language
    from modeling.core.metrics import image_ids
    from modeling.core.metrics.collapse import collapse_note, find_collapse

    captioner, settings = _choose(model)
    options = _applicable(captioner, given(**options))
    is_prompted = captioner.name == "prompted"
    if is_prompted:
        options |= prompting.implied_settings(options, captions)
    settings = replace(settings, **{n: options[n] for n in settings.declared() if n in options})
    features = options.get("features")
    inputs = {"captions": captions, "features": features}
    if not captioner.trains and captioner.reads in inputs and inputs[captioner.reads] is None:
        kind = captioner.reads
        raise InputError(f"--model {model} reads the videos' own {kind}. Add --{kind} FILE.")

    groups = merge_references(read_groups(groups_file, need_captions=False))
    language = parse_language(options.get("language", ENGLISH))
    records = read_captions_unmapped(captions, language=language) if captions else []
    own = {video.video_id: video.captions for video in records}
    bank = merge_references(read_groups(options["train"])) if "train" in options else []
    features_kind = stated_kind(features) if features else None
    if leak := mined_leak(captioner, groups, features_kind):
        raise InputError(leak)
    if not captioner.trains and captioner.reads == "captions":
        _check_coverage(groups, own)
    with terminal_progress() as progress, ExitStack() as stack:
        source = stack.enter_context(open_features(features)) if features else {}
        frames = ClipFeatures(source, clips_of_groups(groups), options.get("features_fps"))
        corpus = Corpus({"train": bank}, {}, own, frames, features_kind, language=language)
        if not captioner.trains and (reason := wrong_language(captioner, settings, corpus)):
            raise InputError(reason)
        nli_model = options.get("nli_model") or DEFAULT_NLI_MODEL
        context = Context(
            corpus, progress, Path(model), lambda: NliModel(nli_model, progress=progress), note
        )
        if is_prompted:
            if problems := captioner.problems(settings, corpus, groups):
                raise InputError(" ".join(problems))
            folder = options.get("videos")
            context = replace(
                context,
                clips=clips_in_folder(Path(folder), [*groups, *bank]) if folder else {},
                replies=prompting.reply_store(options.get("cache"), settings.chat_model),
            )
        caption = load_captioner(captioner, settings, context)
        if captioner.uses_bank:
            _note_bank(bank, groups)
        predictions = caption(groups)

    written = [each.caption for each in predictions]
    if collapse := find_collapse(written, [group.captions for group in groups]):
        note(collapse_note(collapse))
    if predictions[0].signature:
        note(f"Signature: {predictions[0].signature}")
    if not as_json:
        click.echo("\n".join(clean_caption(each.caption) for each in predictions))
        return
    origin = {} if captioner.is_baseline else {"source": "model"}
    entries: list[dict[str, Any]] = [
        {"image_id": image_id, "caption": one.caption, **origin, "intermediate": one.intermediate}
        | one.exchange
        for image_id, one in zip(image_ids(groups), predictions, strict=True)
    ]
    # As in a release's COCO files, a position is a number.
    for position, group in enumerate(groups):
        if group.group_id is None:
            entries[position]["image_id"] = position
    print_json(entries)


def _choose(model: str) -> tuple["BaseCaptioner", Any]:
    """The captioner that --model names, and its settings: the defaults, or a run's own."""
    from groupcap_common.errors import InputError
    from modeling.core.captioners.registry import find_captioner
    from modeling.core.config import stored_config
    from modeling.core.runs.folder import read_record

    if (captioner := find_captioner(model)) and not captioner.trains:
        return captioner, captioner.make_settings()
    if not Path(model).is_dir():
        raise InputError(
            f"There is no model {model!r}. Choose {', '.join(_untrained())}, openai:NAME, hf:NAME, "
            "or the folder of a trained run."
        )
    config = stored_config(read_record(Path(model))["config"])
    return config.captioner, config


def _applicable(captioner: "BaseCaptioner", options: dict[str, Any]) -> dict[str, Any]:
    """The options that this captioner takes. The user is told of the others."""
    takes = {"train": captioner.uses_bank, "nli_model": captioner.uses_nli}
    takes |= dict.fromkeys(["features", "features_fps"], captioner.reads == "features")
    takes |= dict.fromkeys(
        ["beam"] if captioner.trains else captioner.settings_class.declared(), True
    )
    if captioner.name == "prompted":
        takes |= dict.fromkeys([*prompting.FILE_FLAGS, "features", "features_fps"], True)
        takes["train"] = bool(options.get("shots"))
    for name in options:
        if not takes.get(name):
            note(f"--{name.replace('_', '-')} does not apply to this model, and is not used.")
    return {name: value for name, value in options.items() if takes.get(name)}


def _check_coverage(groups: Sequence["Group"], own: Mapping[str, Sequence[str]]) -> None:
    from groupcap_common.errors import InputError
    from groupcap_common.wording import counted
    from modeling.core.data.video_captions import first_captions, video_coverage

    coverage = video_coverage(groups, own)
    missing = coverage["videos_without_captions"]
    first = ", ".join(coverage["first_videos_without_captions"][:3])
    if missing == coverage["videos"]:
        raise InputError(
            f"--captions has no caption of any of these groups' videos, such as {first}."
        )
    if missing:
        note(f"No captions for {missing:,} of {counted(coverage['videos'], 'video')}: {first}.")
    if bare := first_captions(groups, own).count(""):
        note(
            f"An empty caption stands for {counted(bare, 'group')} with no captioned video. "
            "Give evaluate the same --captions to leave such groups out."
        )


def _note_bank(bank: Sequence["Group"], groups: Sequence["Group"]) -> None:
    known = {video for group in bank for video in group.video_ids}
    if not bank:
        note("Without --train, captions are built from the videos' own alone, and score lower.")
    elif shared := sum(not known.isdisjoint(group.video_ids) for group in groups):
        note(
            f"{shared:,} of these {len(groups):,} groups share a video with --train, so scores of "
            "these captions will be too high."
        )
