"""The web server, and the job workers that it keeps alive on one machine."""

import gc
import ipaddress
import logging
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import DatabaseError, connection
from django.urls import get_resolver
from waitress import create_server

from curation.core.scoring import wordnet
from curation.services.deferred import MAX_WAITING
from groupcap.downloads import DownloadChannel, max_connections
from groupcap_common.errors import UserError
from jobs.models import Lane
from jobs.runner import process_name
from jobs.services import recover_jobs_of

_logger = logging.getLogger(__name__)
# One worker takes all the heavy work, since two would only share the same cores.
_LANES_BY_WORKER = ([Lane.CONTROL], [Lane.INTERACTIVE], [Lane.CPU, Lane.GPU])
_SECONDS_TO_STOP = 15


def limit_page_cache() -> None:
    """Each thread has its own connection to SQLite, and a scan of a big table fills its cache."""
    if connection.vendor == "sqlite":
        connection.settings_dict["OPTIONS"]["init_command"] += ";PRAGMA cache_size=-16000"


def warm_up() -> None:
    """Load what all requests share, so that the first reviewer or worker does not wait for it."""
    get_resolver().check()
    wordnet.load()
    # With all that loaded, a full garbage collection would stall a request for 0.1 s.
    gc.freeze()


def listen(host: str, port: int) -> tuple[Any, str]:
    """The server, bound but not yet running, and the address at which this machine reaches it."""
    try:
        ip = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise UserError(f"--host takes an IP address, such as 0.0.0.0, not {host}.") from None
    limit_page_cache()
    # Waitress keeps a large upload in a temporary file while it arrives.
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)
    try:
        server: Any = create_server(
            get_wsgi_application(),
            host=str(ip),
            port=port,
            # Half stay free for workers' answers.
            threads=2 * MAX_WAITING,
            connection_limit=max_connections(),
            asyncore_use_poll=True,
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            max_request_header_size=32_768,
            ident="groupcap",
            **proxy_options(),
        )
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {port} of {host} ({error.strerror}). Choose another with "
            "--port, or with `make run PORT=8001`."
        ) from None
    server.channel_class = DownloadChannel
    warm_up()
    if ip.is_unspecified:
        ip = ipaddress.ip_address("::1" if ip.version == 6 else "127.0.0.1")
    name = f"[{ip}]" if ip.version == 6 else str(ip)
    settings.ALLOWED_HOSTS.append(name)
    address = f"http://{name}:{server.effective_port}"
    settings.CSRF_TRUSTED_ORIGINS = [*settings.CSRF_TRUSTED_ORIGINS, address]
    return server, address


def proxy_options() -> dict[str, Any]:
    """Waitress drops the forwarded headers of every peer but the one that it is told to trust."""
    # A proxy that does not say how it was reached is taken to have been reached as advertised.
    options: dict[str, Any] = {"url_scheme": "https" if settings.SECURE_SSL_REDIRECT else "http"}
    if proxy := settings.GROUPCAP_TRUSTED_PROXY:
        try:
            options["trusted_proxy"] = proxy if proxy == "*" else str(ipaddress.ip_address(proxy))
        except ValueError:
            raise UserError(
                "Set GROUPCAP_TRUSTED_PROXY to the proxy's IP address, such as 127.0.0.1, or to * "
                "where nothing else can reach this server."
            ) from None
        options["trusted_proxy_headers"] = {"x-forwarded-for", "x-forwarded-proto"}
    return options


@contextmanager
def supervised_workers() -> Iterator[None]:
    """Serve every lane for as long as the block runs, replacing any worker that dies."""
    commands = [["worker", *(f"--lane={lane}" for lane in lanes)] for lanes in _LANES_BY_WORKER]
    if settings.GROUPCAP_BROKER_URL:
        commands.append(["scheduler"])
    workers = [_spawn(command) for command in commands]
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(2):
            for place, worker in enumerate(workers):
                if worker.poll() is not None:
                    _logger.warning("A worker ended (%s). Starting another.", worker.returncode)
                    _bury(worker)
                    workers[place] = _spawn(commands[place])

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            try:
                worker.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                worker.kill()
            _bury(worker)


def _spawn(command: Sequence[str]) -> "subprocess.Popen[bytes]":
    # The pipe closes however this process ends, so no worker outlives it. In a session of its own
    # the worker misses the terminal's Ctrl-C, which would interrupt it twice.
    return subprocess.Popen(
        [sys.executable, "-m", "groupcap", *command, "--attached"],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )


def _bury(worker: "subprocess.Popen[bytes]") -> None:
    worker.communicate()
    try:
        recover_jobs_of(process_name(worker.pid))
    except DatabaseError as error:
        _logger.warning("Its job will be recovered once its heartbeat is missed: %s", error)
    finally:
        connection.close()
