import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli._cleaning import clean, refit
from groupcap.cli._workspace import json_option, open_collection, run_job
from groupcap.cli.options import OptionsCommand
from groupcap.cli.terminal import note, print_json, print_table
from groupcap_common.errors import UserError
from groupcap_common.options import MAX_NUMBER
from groupcap_common.wording import counted

if TYPE_CHECKING:
    from curation.models import Collection, Release, Study
    from curation.services.verification.samples import Plan

_NUMBER = click.IntRange(1, MAX_NUMBER)
_version = click.option("--version", type=_NUMBER, help="The release. By default, the latest.")
_dry_run = click.option("--dry-run", is_flag=True, help="Only say what it would take and cost.")


@click.group("verify")
def command() -> None:
    """Ask people whether captions are true of videos."""


command.add_command(clean)
command.add_command(refit)


@command.command(
    cls=OptionsCommand, declaration="curation.core.verification.sampling:CertifyOptions"
)
@click.argument("name")
@_version
@_dry_run
@json_option
def certify(name: str, version: int | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Draw a random sample of a release's pairs, for a certificate on its card."""
    release = _release(open_collection(name), version)
    from curation.core.verification.sampling import CertifyOptions
    from curation.services.verification.certifying import plan_certification

    _start(plan_certification(release, CertifyOptions(**options)), dry_run, as_json)


@command.command(cls=OptionsCommand, declaration="modeling.core.human_options:EvaluateOptions")
@click.argument("name")
@_version
@_dry_run
@json_option
def evaluate(name: str, version: int | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Draw a random sample of runs' captions, for the leaderboard's human column."""
    release = _release(open_collection(name), version)
    from modeling.core.human_options import EvaluateOptions
    from modeling.services.runs.human import plan_evaluation

    _start(plan_evaluation(release, EvaluateOptions(**options)), dry_run, as_json)


def _release(collection: "Collection", version: int | None) -> "Release":
    from curation.services.releases.versions import find_release
    from modeling.services.runs.lifecycle import choose_release

    if not collection.releases.exists():
        raise UserError(f"{collection} has no release yet. `groupcap export` makes one.")
    return find_release(collection, version) if version else choose_release(collection)


def _start(plan: "Plan", dry_run: bool, as_json: bool) -> None:
    from accounts.services import operator
    from curation.services.verification.samples import start_study

    study = None if dry_run else start_study(plan, operator())
    for warning in plan.warnings:
        note(warning)
    if as_json:
        print_json({"study": study and study.pk, **asdict(plan.forecast)})
        return
    click.echo(plan.forecast)
    if study:
        which = f"{shlex.quote(study.collection.name)} --study {study.pk}"
        click.echo(f"This is study {study.pk}. To ask workers: groupcap campaign create {which}")


@command.command()
@click.argument("name")
@click.option("--study", "number", type=_NUMBER, help="Show what this one finds.")
@json_option
def status(name: str, number: int | None, as_json: bool) -> None:
    """List a collection's studies and imported votes, or show one study."""
    collection = open_collection(name)
    from curation.services.verification.importing import vote_imports_of
    from curation.services.verification.studies import find_study, studies_of

    if number:
        _show(find_study(collection, number), as_json)
        return
    studies = [_facts(study) for study in studies_of(collection)]
    imports = [
        {key: getattr(one, key) for key in ("id", "name", "vote_count")}
        for one in vote_imports_of(collection)
    ]
    if as_json:
        print_json({"studies": studies, "imports": imports})
        return
    keys = ("study", "purpose", "version", "pairs", "votes", "votes_missing")
    titles = [key.replace("_", " ").capitalize() for key in keys]
    print_table(titles, ([study[key] for key in keys] for study in studies))
    if imports:
        click.echo()
        print_table(["Import", "File", "Votes"], (list(record.values()) for record in imports))


def _facts(study: "Study") -> dict[str, Any]:
    from curation.services.verification.progress import progress_of

    facts = {"study": study.pk, "purpose": study.purpose, "version": study.design.get("version")}
    return facts | {"votes_per_pair": study.votes_per_pair} | asdict(progress_of(study))


def _show(study: "Study", as_json: bool) -> None:
    from curation.services.verification.certifying import certificate_of
    from modeling.services.runs.human import study_scores

    facts, certificate = _facts(study), certificate_of(study)
    scores = study_scores(study) if study.purpose == study.Purpose.EVALUATE else {}
    if as_json:
        runs = {run: asdict(score.finding) for run, score in scores.items()}
        print_json(facts | {"certificate": certificate and asdict(certificate), "runs": runs})
        return
    click.echo(
        "{complete:,} of {pairs:,} pairs have all their votes. True: {true:,}. "
        "False: {false:,}. Undecided: {rest:,}.".format(
            **facts, rest=facts["pairs"] - facts["true"] - facts["false"]
        )
    )
    if certificate:
        alpha = "undefined" if certificate.alpha is None else f"{certificate.alpha:.2f}"
        click.echo(f"Found true: {certificate}. Krippendorff's alpha: {alpha}.")
    if scores:
        print_table(["Run", "Found true"], ([run, one.finding] for run, one in scores.items()))


@command.command()
@click.argument("name")
@click.option("--study", "number", type=_NUMBER, required=True)
@click.option("--unfinished", is_flag=True, help="Pairs that lack votes count against the release.")
@json_option
def publish(name: str, number: int, unfinished: bool, as_json: bool) -> None:
    """Release the sampled lines again as a new version, with the certificate on its card."""
    collection = open_collection(name)
    made = run_job(collection, "certify", study=number, unfinished=unfinished)
    if as_json:
        print_json(made)
        return
    click.echo(
        f"Version {made['version']} carries the certificate. To copy it to a folder: "
        f"groupcap export {shlex.quote(name)} --version {made['version']} --out DIR"
    )


@command.command(
    cls=OptionsCommand, declaration="curation.core.verification.export_options:ExportOptions"
)
@click.argument("name")
@click.option("--study", "number", type=_NUMBER, help="By default, all of them.")
def export(name: str, number: int | None, **options: Any) -> None:
    """Print the raw votes without identities, or a blank sheet of a study's pairs."""
    collection = open_collection(name)
    from curation.core.verification.export_options import ExportOptions
    from curation.services.verification.exporting import export_votes
    from curation.services.verification.studies import find_study

    study = find_study(collection, number) if number else None
    made = export_votes(collection, study, ExportOptions(**options))
    click.echo(made.text.encode(), nl=False)
    if made.withheld:
        note(f"Left out {counted(made.withheld, 'withheld test pair')}. --withheld includes them.")


@command.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Only say what it would add.")
@json_option
def import_(name: str, file: Path, dry_run: bool, as_json: bool) -> None:
    """Import votes that were gathered elsewhere."""
    collection = open_collection(name)
    from accounts.services import operator
    from curation.services.verification.importing import import_votes

    summary = import_votes(collection, file, operator(), preview=dry_run)
    if as_json:
        print_json({"votes": summary.votes, **vars(summary)})
        return
    click.echo("\n".join(summary.sentences))
    if dry_run:
        note("Nothing was imported.")
    elif summary.number:
        note(f"`groupcap verify remove` with --import {summary.number} takes them back.")


@command.command()
@click.argument("name")
@click.option("--import", "record", type=_NUMBER, help="Take back the votes of this import.")
@click.option("--study", "number", type=_NUMBER, help="Delete this study, which has no votes.")
def remove(name: str, record: int | None, number: int | None) -> None:
    """Remove imported votes, or a study that nobody has worked on."""
    if (record is None) == (number is None):
        raise click.UsageError("Give either --import or --study.")
    collection = open_collection(name)
    from curation.services.verification.importing import remove_import
    from curation.services.verification.studies import delete_study, find_study

    if record:
        click.echo(f"Removed {counted(remove_import(collection, record), 'vote')}.")
    elif number:
        delete_study(find_study(collection, number))
        click.echo(f"Deleted study {number}.")
