import click

from groupcap.cli._workspace import as_it_stands
from groupcap.cli.terminal import note, print_table, terminal_progress
from groupcap.workspace import open_workspace


@click.command("move")
def command() -> None:
    """Move the workspace from SQLite to the empty PostgreSQL database in DATABASE_URL.

    Where S3 is set up, the files are copied there too. Stop the server first.
    """
    with as_it_stands(), terminal_progress() as progress:
        from groupcap.operations.move import move_to_postgresql

        counts = move_to_postgresql(progress)
    open_workspace()
    print_table(["Table", "Rows verified"], [(name, f"{n:,}") for name, n in counts.items()])
    note("Moved. Keep DATABASE_URL set from now on. The old database is groupcap.sqlite3.moved.")
