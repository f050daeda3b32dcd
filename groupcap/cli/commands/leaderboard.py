import click

from groupcap.cli._workspace import open_collection


@click.command("leaderboard")
@click.argument("name")
@click.option("--version", type=int, help="The release's version.  [default: the latest]")
@click.option("--split", type=click.Choice(["val", "test"]), help="[default: test, if scored]")
@click.option("--table", default="scores", help="scores, abstractness, size or versions.")
@click.option("--sort", default="", help="A metric, best first, or name.  [default: cider]")
@click.option("--format", "kind", type=click.Choice(["md", "tex", "csv"]), default="md")
def command(
    name: str, version: int | None, split: str | None, table: str, sort: str, kind: str
) -> None:
    """Print a collection's results as Markdown, LaTeX or CSV."""
    collection = open_collection(name)
    from accounts.models import Role
    from groupcap_common.errors import UserError
    from modeling.core.results.tables import FORMATS
    from modeling.services.runs.leaderboard import leaderboard
    from modeling.services.runs.lifecycle import choose_release

    if version is None:
        release = choose_release(collection)
    elif not (named := [each for each in collection.releases.all() if each.version == version]):
        raise UserError(f"{collection} has no version {version}.")
    else:
        release = named[0]
    board = leaderboard(release, split or "", sort, Role.OWNER)
    click.echo(FORMATS[kind].write(board.table(table)), nl=False)
