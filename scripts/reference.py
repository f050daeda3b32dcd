"""Write the manual's generated reference pages from the code.

python -m scripts.reference [FOLDER]
"""

import inspect
import os
import pkgutil
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import click
import django

import groupcap
from groupcap.cli import cli
from groupcap_common.options import MAX_NUMBER, Option, options_of
from modeling.core.captioners.registry import CAPTIONERS
from modeling.core.config import PRESETS, TrainingConfig
from modeling.core.metrics.registry import METRICS

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "reference"
NOTICE = "<!-- Generated from the code by `make docs`. Do not edit. -->"
# Each title is a heading of the options page, which the guides link to.
OPERATIONS = {
    "Importing": "curation.services.imports.options:ImportOptions",
    "Building groups": "curation.core.grouping.settings:GroupingSettings",
    "Mining": "curation.core.mining.settings:MiningSettings",
    "Labelling a library": "modeling.core.naming.options:LabelOptions",
    "Machine captions": "modeling.core.naming.options:DescribeOptions",
    "Drafts": "modeling.core.naming.options:DraftOptions",
    "Campaigns": "annotation.core.campaign_options:CampaignOptions",
    "Pay terms": "annotation.core.payment_options:TermsRequest",
    "The filter": "curation.core.scoring.filter:FilterSettings",
    "The frame judge": "curation.core.scoring.frame_options:FrameJudgeOptions",
    "Cleaning studies": "curation.core.verification.cleaning:CleanOptions",
    "Certifying": "curation.core.verification.sampling:CertifyOptions",
    "Rating runs": "modeling.core.human_options:EvaluateOptions",
    "Exporting votes": "curation.core.verification.export_options:ExportOptions",
    "Releases": "curation.core.release.options:ReleaseOptions",
    "Reports": "curation.core.report.options:ReportOptions",
}
_COLLECTION_ROUTE = re.compile(r"collections/\{\w+\}/(?=.)")


def _prose(text: str) -> str:
    """One line in which Markdown takes nothing but code spans for markup."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"([*\[\]])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    return "`".join(parts)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', ' or ') for c in line)} |" for line in lines)


def _code(*values: Any) -> str:
    shown = [str(value).lower() if isinstance(value, bool) else value for value in values]
    return ", ".join(f"`{value}`" for value in shown if value not in (None, "", ()))


def leaves(group: click.Group, prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    """Each command that does something, by the words that follow `groupcap`."""
    for name, command in sorted(group.commands.items()):
        if isinstance(command, click.Group):
            yield from leaves(command, f"{prefix}{name} ")
        else:
            yield f"{prefix}{name}", command


def _flag_row(flag: click.Option, context: click.Context) -> list[str]:
    names, meaning = _code(*flag.opts, *flag.secondary_opts), _prose(flag.help or "")
    if isinstance(flag.type, click.Choice):
        meaning += f" Choices: {_code(*flag.type.choices)}."
    elif not flag.is_flag:
        names += f" {flag.make_metavar(context).removesuffix(' RANGE')}"
    if flag.multiple and "repeat" not in meaning.lower():
        meaning += " May be repeated."
    default = flag.get_help_extra(context).get("default", "").strip('"')
    return [names, "Required" if flag.required else _code(default), meaning.strip()]


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield "`groupcap COMMAND --help` prints the same. `NAME` is the name of a collection."
    for name, command in leaves(cli):
        context = click.Context(command, show_default=True)
        yield f"## {name}"
        yield f"```text\ngroupcap {name} {' '.join(command.collect_usage_pieces(context))}\n```"
        yield from map(_prose, inspect.cleandoc(command.help or "").split("\n\n"))
        flags = [one for one in command.get_params(context) if isinstance(one, click.Option)]
        rows = [
            _flag_row(one, context) for one in flags if not one.hidden and "--help" not in one.opts
        ]
        if rows:
            yield _table(("Option", "Default", "Meaning"), rows)


def _meaning(option: Option) -> str:
    text = _prose(f"{option.label.rstrip('.')}. {option.help}")
    if option.choices:
        return f"{text} Choices: {_code(*option.choices)}."
    if option.kind in (int, float) and option.maximum < MAX_NUMBER:
        return f"{text} From {option.minimum:,} to {option.maximum:,}."
    return text


def _options_table(options: Iterable[Option]) -> str:
    rows = ((_code(one.name), _code(one.default), _meaning(one)) for one in options)
    return _table(("Name", "Default", "Meaning"), rows)


def _options() -> Iterator[str]:
    yield "# Options"
    yield (
        "An operation has the same options in its form, its [command](commands.md) and the "
        "[API](rest-api.md). This page gives their names in the API, with their limits."
    )
    for title, declaration in OPERATIONS.items():
        yield f"## {title}"
        yield _options_table(options_of(pkgutil.resolve_name(declaration)))


def _models() -> Iterator[str]:
    yield "# Models"
    yield "Give a model's name to `--model`. [Methods](../topics/methods.md) explains each."
    yield _table(
        ("Name", "Trains", "Needs", "Description"),
        (
            (_code(name), "Yes" if one.trains else "No", ", ".join(one.needs), one.description)
            for name, one in CAPTIONERS.items()
        ),
    )
    yield "## Training settings"
    yield "Change these with `--set NAME=VALUE`. The defaults are those of `--preset small`."
    common = TrainingConfig.declared()
    yield _table(
        ("Name", "Default", "`paper`, if it differs", "Meaning"),
        (
            (_code(name), _code(one.default), _code(PRESETS["paper"].get(name)), _meaning(one))
            for name, one in common.items()
        ),
    )
    yield "## Each model's own settings"
    for name, captioner in CAPTIONERS.items():
        own = captioner.settings_class.declared()
        options = [one for key, one in own.items() if not (captioner.trains and key in common)]
        parts = [_options_table(options)] if options else []
        for preset, values in PRESETS.items() if captioner.trains else [("", {})]:
            usual = {key: one.default for key, one in own.items()} | values
            chosen = captioner.make_settings(preset).to_dict()
            changes = [f"{key}={chosen[key]}".lower() for key in usual if chosen[key] != usual[key]]
            if changes:
                where = f"In the `{preset}` preset, it" if preset else "It"
                parts.append(f"{where} sets {_code(*changes)}.")
        if parts:
            yield from (f"### {name}", *parts)


def _metrics() -> Iterator[str]:
    yield "# Metrics"
    yield "[Metrics and intervals](../topics/metrics.md) defines each of these."
    inputs = {"references": "references", "video_captions": "`--captions`", "nli": "`--ter`"}
    yield _table(
        ("Key", "Title", "Range", "Better", "Needs"),
        (
            (
                _code(name),
                one.title,
                "{:,g} to {:,g}".format(*one.bounds).replace("to inf", "or more"),
                one.better.capitalize(),
                ", ".join([*(inputs[need] for need in one.needs), *map(_code, one.flags[:1])]),
            )
            for name, one in METRICS.items()
        ),
    )


def _rest_api() -> Iterator[str]:
    from drf_spectacular.generators import SchemaGenerator

    schema = SchemaGenerator().get_schema(public=True)

    def fields(operation: dict[str, Any]) -> str:
        names = [one["name"] for one in operation.get("parameters", []) if one["in"] == "query"]
        for body in list(operation.get("requestBody", {}).get("content", {}).values())[:1]:
            component = body["schema"].get("$ref", "").rpartition("/")[2]
            names += schema["components"]["schemas"].get(component, {}).get("properties", {})
        return _code(*(name for name in names if name not in ("page", "page_size")))

    def section(path: str) -> str:
        route = path.removeprefix("/api/v1/")
        within = _COLLECTION_ROUTE.match(route)
        return route[within.end() :].partition("/")[0] if within else ""

    yield "# REST API"
    yield (
        "[The guide](../guides/api.md) explains tokens, paging, errors and jobs. A running server "
        "describes every field at `/api/v1/docs/`. The routes of the first section are under "
        "`/api/v1/`, and all others are under `/api/v1/collections/{id}/`."
    )
    for title, paths in groupby(sorted(schema["paths"], key=section), section):
        yield f"## {title or 'General'}"
        for path in paths:
            route = _code(_COLLECTION_ROUTE.sub("", path.removeprefix("/api/v1/")) or "/")
            for method, operation in schema["paths"][path].items():
                takes = f" It takes {names}." if (names := fields(operation)) else ""
                does = _prose(operation.get("description", ""))
                yield f"- **{method.upper()}** {route}: {does}{takes}"


def _python() -> Iterator[str]:
    yield "# Python names"
    yield "`import groupcap` offers these names. [The guide](../guides/python.md) has examples."
    for name in sorted(groupcap.__all__, key=str.lower):
        thing = getattr(groupcap, name)
        yield f"## {name}"
        if not (inspect.isclass(thing) and issubclass(thing, Exception)):
            yield f"```text\n{name}({', '.join(_parameters(thing))})\n```"
        own = inspect.cleandoc(thing.__doc__ or "")
        yield from (_prose(part) for part in own.split("\n\n") if not own.startswith(f"{name}("))


def _parameters(function: Callable[..., Any]) -> Iterator[str]:
    """Without annotations, and without defaults whose text depends on the process."""
    positional = True
    for one in inspect.signature(function).parameters.values():
        if one.kind in (one.KEYWORD_ONLY, one.VAR_POSITIONAL) and positional:
            positional = False
            yield from ["*"] * (one.kind is one.KEYWORD_ONLY)
        bare = str(one.replace(annotation=one.empty, default=one.empty))
        if one.default is one.empty:
            yield bare
        else:
            is_plain = isinstance(one.default, str | int | float | tuple | None)
            yield f"{bare}={repr(one.default) if is_plain else '...'}"


def pages() -> dict[str, str]:
    """The text of each generated page, by its file's name. Django must be set up."""
    writers = (_commands, _options, _models, _metrics, _rest_api, _python)
    return {
        f"{write.__name__[1:].replace('_', '-')}.md": "\n\n".join(filter(None, [NOTICE, *write()]))
        + "\n"
        for write in writers
    }


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        # The pages show defaults, whatever this shell has set.
        for name in [name for name in os.environ if name.startswith("GROUPCAP_")]:
            del os.environ[name]
        os.environ.update(GROUPCAP_HOME=home, DJANGO_SETTINGS_MODULE="groupcap.settings")
        django.setup()
        for name, text in pages().items():
            (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else FOLDER)
