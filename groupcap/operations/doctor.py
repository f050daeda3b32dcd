"""Look at each thing that a workspace needs, and say what to do about any that is amiss."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from annotation.services.payments.preflight import check_address, check_download
from curation.core.encoders import DEFAULT_TEXT_ENCODER, DEFAULT_VIDEO_ENCODER
from curation.core.scoring.entailment import DEFAULT_NLI_MODEL
from curation.core.scoring.fit.calibration import calibrations
from groupcap.operations import inventory, tables
from groupcap.redaction import redact
from groupcap.server import proxy_options
from groupcap_common.errors import UserError
from groupcap_common.hub import is_at_hand
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted
from jobs import broker, services
from jobs.models import Job, Lane

_NVIDIA_DRIVER = Path("/dev/nvidiactl")
_GIGABYTE = 10**9
_LOW_DISK, _FULL_DISK = 5 * _GIGABYTE, _GIGABYTE // 2
# Opened only for the one long check, so that a bar does not run into the other findings.
_ShowProgress = Callable[[], AbstractContextManager[Progress]]


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "failed", "skipped"]
    found: str
    remedy: str = ""


def examine(
    progress: _ShowProgress = lambda: nullcontext(silent), *, quick: bool = False
) -> Iterator[Finding]:
    """It changes nothing: no table is made or upgraded, and no model is downloaded."""
    database = _run("database", _database, "Check DATABASE_URL, and that its server is up.")
    yield from database
    if database[0].state == "ok":
        migrations = _run("migrations", _migrations, "Check that the database is groupcap's own.")
    else:
        migrations = [Finding("migrations", "skipped", "It needs the database.")]
    yield from migrations
    storage = _run("storage", _storage, "Check that files/, or the S3 bucket, can be written.")
    yield from storage
    if settings.GROUPCAP_S3_PUBLIC_ENDPOINT and storage[0].state == "ok":
        yield from _run("downloads", _downloads, "Check GROUPCAP_S3_PUBLIC_ENDPOINT.")
    yield from _run("disk", _disk, "Check GROUPCAP_HOME.")
    yield from _run("broker", _broker, "Check GROUPCAP_BROKER_URL.")
    if migrations[0].state == "ok":
        yield from _run("workers", _workers, "Check the database.")
    else:
        yield Finding("workers", "skipped", "It needs the database's tables.")
    yield from _run("models", _models, "Check GROUPCAP_ENCODER and the other models' names.")
    yield from _run("gpu", _gpu, "Install PyTorch again.")
    yield from _run("address", _address, "Check GROUPCAP_PUBLIC_URL and GROUPCAP_TRUSTED_PROXY.")
    # Last, since it can take long. An upgrade that is still to come does not stand in its way.
    has_tables = migrations[0].state in ("ok", "warning") and tables.applied_migrations(connection)
    if has_tables and storage[0].state == "ok":
        look = partial(_files, progress, quick)
        yield from _run("files", look, "Check the storage and the database.")
    else:
        yield Finding("files", "skipped", "It needs the storage and the database's tables.")


def _run(check: str, look: Callable[[], Iterator[Finding]], remedy: str) -> list[Finding]:
    try:
        findings = list(look())
    except Exception as error:
        findings = [Finding(check, "failed", f"{tables.first_line(error)}.", remedy)]
    return [Finding(one.check, one.state, redact(one.found), one.remedy) for one in findings]


def _database() -> Iterator[Finding]:
    if connection.vendor == "postgresql":
        connection.settings_dict["OPTIONS"].setdefault("connect_timeout", 5)
    connection.ensure_connection()
    version = ".".join(map(str, connection.get_database_version()))
    name = connection.settings_dict["NAME"]
    yield Finding("database", "ok", f"{connection.display_name} {version}, {name}")


def _migrations() -> Iterator[Finding]:
    applied = tables.applied_migrations(connection)
    executor = MigrationExecutor(connection)
    if tables.unknown_migrations(applied):
        found = "A newer groupcap has upgraded this workspace."
        yield Finding("migrations", "failed", found, "Upgrade groupcap on this machine.")
    elif not applied:
        remedy = "`groupcap serve` makes a new workspace, and `groupcap restore` an earlier one."
        yield Finding("migrations", "warning", "The database is empty.", remedy)
    elif waiting := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        remedy = "Run `groupcap backup FOLDER`. The next `groupcap serve` then upgrades it."
        yield Finding("migrations", "warning", f"{len(waiting)} not applied yet.", remedy)
    else:
        yield Finding("migrations", "ok", f"All {len(applied)} are applied.")


def _storage() -> Iterator[Finding]:
    content = uuid.uuid4().hex
    name = default_storage.save(f".doctor-{content}", ContentFile(content.encode()))
    try:
        with default_storage.open(name) as file:
            if file.read() != content.encode():
                raise UserError("A file did not read back as it was written")
    finally:
        default_storage.delete(name)
    bucket = settings.GROUPCAP_S3_BUCKET
    place = f"the bucket {bucket}" if bucket else settings.GROUPCAP_HOME / "files"
    yield Finding("storage", "ok", f"Wrote, read and deleted a file in {place}")


def _downloads() -> Iterator[Finding]:
    try:
        check_download(default_storage.url)
        yield Finding("downloads", "ok", "Browsers can fetch clips from the bucket.")
    except UserError as error:
        yield _failed("downloads", str(error))


def _failed(check: str, message: str) -> Finding:
    """The message's first sentence is what was found, and the rest is the remedy."""
    found, _, remedy = message.partition(". ")
    return Finding(check, "failed", f"{found}.", remedy)


def _files(show_progress: _ShowProgress, quick: bool) -> Iterator[Finding]:
    with show_progress() as progress:
        files, damage = inventory.check_workspace(progress, quick=quick)
    for found, remedy in inventory.describe(damage):
        yield Finding("files", "failed", found, remedy)
    if damage:
        return
    if quick:
        yield Finding("files", "ok", f"None of {len(files):,} is missing. They were not read.")
        return
    found = f"Read {counted(len(files), 'file')}, and none is damaged."
    if unchecked := sum(not inventory.is_checkable(file) for file in files):
        found += f" Older runs have {unchecked:,} without a checksum, which only look complete."
    yield Finding("files", "ok", found)


def _disk() -> Iterator[Finding]:
    free = shutil.disk_usage(settings.GROUPCAP_HOME).free
    found = f"{free / _GIGABYTE:,.1f} GB free in {settings.GROUPCAP_HOME}"
    if free >= _LOW_DISK:
        yield Finding("disk", "ok", found)
    else:
        remedy = "Free some space, or delete old runs. On a full disk, answers cannot be saved."
        yield Finding("disk", "failed" if free < _FULL_DISK else "warning", found, remedy)


def _broker() -> Iterator[Finding]:
    if not broker.is_used():
        yield Finding("broker", "ok", "None is set, so workers take their jobs from the database.")
    elif trouble := broker.trouble():
        remedy = "Start Redis, or correct GROUPCAP_BROKER_URL. Jobs stay queued until it answers."
        yield Finding("broker", "failed", trouble, remedy)
    else:
        yield Finding("broker", "ok", "Redis answers.")


def _workers() -> Iterator[Finding]:
    for lane in Lane.values:
        waiting = Job.objects.filter(lane=lane, state=Job.State.QUEUED).count()
        serving = services.workers_of(lane)
        found = f"{counted(len(serving), 'worker')}, {counted(waiting, 'job')} waiting"
        if serving:
            yield Finding(f"lane {lane}", "ok", found)
        else:
            remedy = f"Start `groupcap serve`, or `groupcap worker --lane {lane}`."
            yield Finding(f"lane {lane}", "failed" if waiting else "warning", found, remedy)
    for problem in services.lab_problems():
        yield _failed("workers", problem)


def _models() -> Iterator[Finding]:
    for check, setting, default in (
        ("video encoder", "GROUPCAP_ENCODER", DEFAULT_VIDEO_ENCODER),
        ("text encoder", "GROUPCAP_TEXT_ENCODER", DEFAULT_TEXT_ENCODER),
        ("entailment model", "GROUPCAP_NLI_MODEL", DEFAULT_NLI_MODEL),
    ):
        name = getattr(settings, setting) or default
        try:
            if is_at_hand(name):
                yield Finding(check, "ok", name)
            else:
                remedy = f"The first job downloads it. With no internet, set {setting} to a folder."
                yield Finding(check, "warning", f"{name} is not on this machine yet.", remedy)
        except UserError as error:
            yield Finding(check, "failed", str(error), f"Correct {setting}.")
    yield from _fit_models(settings.GROUPCAP_NLI_MODEL or DEFAULT_NLI_MODEL)


def _fit_models(nli_model: str) -> Iterator[Finding]:
    """Those that fit reads beside this NLI model. One without a calibration needs none."""
    for calibration in calibrations():
        if calibration.nli_model == nli_model:
            names = [name for name in (calibration.encoder, calibration.second_model) if name]
            if absent := [name for name in names if not is_at_hand(name)]:
                found = f"Not on this machine yet: {', '.join(absent)}."
                remedy = "The filter downloads each when it needs it. `--min-ter` needs none."
                yield Finding("fit models", "warning", found, remedy)
            else:
                yield Finding("fit models", "ok", ", ".join(names))


def _gpu() -> Iterator[Finding]:
    import torch

    if torch.cuda.is_available():
        names = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
        yield Finding("gpu", "ok", ", ".join(names))
        if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
            found = "There is no C compiler, and PyTorch compiles some GPU kernels when it runs."
            yield Finding("compiler", "failed", found, "Install gcc and the C library's headers.")
    elif _NVIDIA_DRIVER.exists():
        found = f"There is an NVIDIA driver, but PyTorch {torch.__version__} finds no GPU."
        remedy = "Install the CUDA build that suits the driver, and check CUDA_VISIBLE_DEVICES."
        yield Finding("gpu", "warning", found, remedy)
    else:
        yield Finding("gpu", "ok", "None, so the gpu lane uses the CPU.")
    builds = set(metadata.packages_distributions().get("faiss", ()))
    if len(builds) != 1:
        found = f"Faiss is installed as: {', '.join(sorted(builds)) or 'nothing'}."
        remedy = "Uninstall every build, then install one of faiss-cpu and faiss-gpu."
        yield Finding("faiss", "failed", found, remedy)


def _address() -> Iterator[Finding]:
    address = settings.GROUPCAP_PUBLIC_URL
    parts = urlsplit(address)
    proxy_options()
    if not address:
        yield Finding("address", "ok", "None is set, so links work on this machine only.")
        return
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.query:
        remedy = "Set GROUPCAP_PUBLIC_URL to a scheme and a host, as in https://lab.example.org."
        yield Finding("address", "failed", f"{address} cannot be used.", remedy)
        return
    try:
        check_address()
        yield Finding("address", "ok", f"{address} leads to this workspace.")
    except UserError as error:
        yield _failed("address", str(error))
    if parts.scheme == "http":
        remedy = "For the internet, put an HTTPS proxy before the server, and give its address."
        yield Finding("https", "warning", "Passwords and links travel unencrypted.", remedy)
        return
    if not settings.GROUPCAP_TRUSTED_PROXY:
        found = "No proxy is trusted, so all visitors share one address and its limits."
        yield Finding("proxy", "warning", found, "Set GROUPCAP_TRUSTED_PROXY to the proxy's IP.")
    for fault in checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True):
        if not fault.is_silenced():
            remedy = "Correct the setting; Django's SECRET_KEY is GROUPCAP_SECRET_KEY."
            yield Finding("security", "failed", fault.msg, remedy)
