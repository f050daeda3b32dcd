"""The workspace folder, and the small files that the product keeps in it. Free of Django."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

from jobs.errors import UserError

__all__ = ["ADDRESS_FILE", "DEFAULT_PORT", "prepare_home", "secret_key"]

DEFAULT_PORT = 8000
# `serve` notes here where it listens, so that other commands print links that work.
ADDRESS_FILE = "address"


def prepare_home() -> Path:
    home = Path(os.environ.get("GROUPCAP_HOME") or "~/.groupcap").expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "tmp").mkdir(exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot use {home} as the workspace ({error.strerror}). "
            "Set GROUPCAP_HOME to a folder that you can write."
        ) from error
    return home


def secret_key(home: Path) -> str:
    """The key that signs sessions, links and media addresses, made on first use."""
    path = home / "secret_key"
    if not path.exists():
        with FileLock(home / "secret_key.lock"):
            if not path.exists():
                draft = home / "secret_key.new"
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text().strip()
