"""What a workspace holds, read through today's models and not by the code that copies it.

python -m tests.operations.workspaces TOKEN     prints it for the workspace in GROUPCAP_HOME
"""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT, command_environment

# Made by version 0.1.0, and never to be made again: every later version must restore it.
FIRST_BACKUP = Path(__file__).parent / "first_backup.tar.xz"


def unpack_first_backup(folder):
    """Its folder, and what was known of the workspace when it was made."""
    shutil.unpack_archive(FIRST_BACKUP, folder, filter="data")
    return folder / "backup", json.loads((folder / "facts.json").read_text())


def contents(worker_token):
    from django.apps import apps
    from django.conf import settings
    from django.db import transaction
    from django.test import Client

    from annotation.models import Campaign
    from curation.models import Collection

    def rows(model):
        lines = (json.dumps(row, sort_keys=True, default=repr) for row in model.objects.values())
        return sorted(lines)

    models = apps.get_models(include_auto_created=True)
    seen = {"rows": {model._meta.label: rows(model) for model in models}}
    folder = settings.GROUPCAP_HOME / "files"
    seen["files"] = {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file()
    }
    client = Client(SERVER_NAME="localhost")
    seen["worker_page"] = client.get(f"/work/{worker_token}/").status_code
    with transaction.atomic():
        collection = Collection.objects.get(name="things")
        client.force_login(apps.get_model("accounts.User").objects.get(username="owner"))
        found = client.get(f"/api/v1/collections/{collection.pk}/videos/?q=onion").json()
        seen["search"] = [video["video_id"] for video in found["results"]]
        copy = Campaign.objects.first()
        copy.pk, copy.code, copy.name = None, "next", "next"
        copy.save()
        seen["next_campaign"] = copy.pk
        transaction.set_rollback(True)
    return seen


def contents_of(home, worker_token, env=None):
    done = subprocess.run(
        [sys.executable, "-m", __name__, worker_token],
        stdout=subprocess.PIPE,
        check=True,
        cwd=ROOT,
        env=command_environment(home, env),
    )
    return json.loads(done.stdout)


if __name__ == "__main__":
    from groupcap.workspace import open_workspace

    open_workspace()
    print(json.dumps(contents(sys.argv[1])))
