from typing import Any

import click

from groupcap.cli._workspace import given, json_option, open_collection
from groupcap.cli.options import OptionsCommand
from groupcap.cli.terminal import note, print_json


@click.command(
    "card",
    cls=OptionsCommand,
    declaration="curation.core.card_fields:CardFields",
    with_defaults=False,
)
@click.argument("name")
@click.option(
    "--share-videos/--no-share-videos",
    default=None,
    help="State that the videos' licence lets you pass them on, so that a release can hold them.",
)
@json_option
def command(name: str, as_json: bool, **fields: Any) -> None:
    """Show or change what a collection's data card says: authors, licences, uses and ethics.

    An empty value clears a field. Releases that were made already keep their cards.
    """
    collection = open_collection(name)
    from curation.core.card_fields import CardFields, card_values
    from curation.services.collections.setup import describe_collection
    from groupcap_common.options import options_of

    could_share = collection.share_videos
    if changes := given(**fields):
        describe_collection(collection, **changes)
    if could_share and not collection.share_videos and "share_videos" not in changes:
        note("The videos' licence changed. If it lets you pass them on, add --share-videos.")
    values = card_values(collection)
    if as_json:
        print_json(values)
        return
    for one in options_of(CardFields):
        value = values[one.name]
        text = ("yes" if value else "no") if one.kind is bool else value or "(not stated)"
        click.echo(f"{one.label}: {text}".replace("\n", "\n    "))
