from pathlib import Path

import click

from groupcap.cli._workspace import as_it_stands
from groupcap.cli.terminal import note, terminal_progress
from groupcap.workspace import open_workspace


@click.command("restore")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Only check that the backup is whole.")
def command(folder: Path, check: bool) -> None:
    """Fill an empty workspace from the backup in FOLDER, on either database."""
    with as_it_stands(), terminal_progress() as progress:
        from groupcap.operations.restore import check_backup, restore

        manifest = check_backup(folder, progress)[0] if check else restore(folder, progress)
    made = f"{manifest['created_at'][:16].replace('T', ' ')} UTC"
    if check:
        click.echo(f"The backup of {made} is whole.")
        return
    open_workspace()
    click.echo(f"Restored the workspace of {made}.")
    note("It lacks later payments. Sync each paid campaign, and compare its books, before paying.")
