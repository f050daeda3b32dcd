"""Send each download from a thread of its own, so that a slow client holds up no other request.

Waitress answers requests on a few threads, and one that streams a response waits for the client.
So a download's connection is taken away from Waitress, and is closed when the download ends.
"""

import logging
import resource
import socket
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings
from django.db import connections
from django.urls import Resolver404, resolve
from waitress.channel import ClientDisconnected
from waitress.task import ErrorTask, WSGITask
from waitress.utilities import InternalServerError

from groupcap.request_size import BoundedChannel

_logger = logging.getLogger(__name__)
# The routes that stream, by their names in the pages and the API.
_KINDS = {
    "media": "media",
    **dict.fromkeys(["missing-clips", "missing-clips-csv"], "list"),
    **dict.fromkeys(["clusters-json", "clusters-csv", "cluster-tree", "cluster-tree-csv"], "list"),
    "release-report-download": "archive",
    **dict.fromkeys(
        ["release-download", "release-answers", "release-file", "run-download"], "archive"
    ),
}
# A download holds a place only until its first byte, while its files are opened and checked.
# That can take minutes for an archive, and takes a connection to the database.
_PLACES = {
    "media": threading.Semaphore(8),
    "archive": threading.Semaphore(4),
    "list": threading.Semaphore(4),
}
# A browser stops reading a clip that is paused, and asks for the rest when it finds it cut off.
_MAX_STALLED_SECONDS = 600.0
_WANTED_OPEN_FILES = (32_768, 10_240)  # macOS allows no more than the second

_running: set["_Download"] = set()
_running_lock = threading.Lock()


def max_connections() -> int:
    """Raise the process's limit on open files, often 256 or 1,024, and return half of it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED_OPEN_FILES:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft != resource.RLIM_INFINITY and soft < allowed:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
                break
    return _open_files() // 2


def max_downloads() -> int:
    """Each keeps up to three files open."""
    return _open_files() // 8


def _open_files() -> int:
    soft, wanted = resource.getrlimit(resource.RLIMIT_NOFILE)[0], _WANTED_OPEN_FILES[0]
    return wanted if soft == resource.RLIM_INFINITY else min(soft, wanted)


def kind_of(path: str) -> str | None:
    """The kind of download that is at this path, if any is."""
    try:
        kind = _KINDS.get(resolve(path).url_name or "")
    except Resolver404:
        return None
    # Then the answer is only a redirect.
    return None if kind == "media" and settings.GROUPCAP_S3_PUBLIC_ENDPOINT else kind


class DownloadChannel(BoundedChannel):
    """A connection, which Waitress serves until it asks for a download."""

    requests: list[Any]

    def service(self) -> None:
        request = self.requests[0]
        is_read = self.connected and not request.error and request.command in ("GET", "HEAD")
        if not (is_read and (kind := kind_of(request.path))):
            super().service()
            return
        try:
            # Its bytes would overtake an unsent response. A client that pipelines asks again.
            if not self.total_outbufs_len:
                _Download(self, request, _PLACES[kind]).start()
        finally:
            with self.requests_lock:
                self.close_when_flushed = True
                self.requests = []
            self.server.pull_trigger()


class _Download:
    """One request with its connection. To Waitress's tasks it stands for the channel."""

    def __init__(self, channel: Any, request: Any, places: threading.Semaphore) -> None:
        self.server, self.adj, self.addr = channel.server, channel.adj, channel.addr
        self._request, self._places = request, places
        self._socket: socket.socket = channel.socket.dup()
        self._socket.settimeout(_MAX_STALLED_SECONDS)
        self._preparing = ExitStack()
        self._progressed_at = time.monotonic()

    def start(self) -> None:
        with _running_lock:
            if len(_running) >= max_downloads():
                stalled = min(_running, key=lambda download: download._progressed_at)
                _running.remove(stalled)
                with suppress(OSError):
                    stalled._socket.shutdown(socket.SHUT_RDWR)
            _running.add(self)
        try:
            threading.Thread(target=self._run, name="download", daemon=True).start()
        except RuntimeError:
            self._close()
            raise

    def _run(self) -> None:
        task = WSGITask(self, self._request)
        # Waitress's wrapper is made for its own channels. Without it Django yields the blocks.
        del task.get_environment()["wsgi.file_wrapper"]
        task.set_close_on_finish()
        try:
            with suppress(ClientDisconnected), self._preparing:
                self._preparing.enter_context(self._places)
                self._preparing.callback(connections.close_all)
                self._serve(task)
        finally:
            connections.close_all()
            self._close()

    def _serve(self, task: WSGITask) -> None:
        try:
            task.service()
        except ClientDisconnected:
            raise
        except Exception:
            # After the headers, the client can tell from the missing length or last chunk.
            _logger.exception("A download failed")
            if not task.wrote_header:
                self._request.error = InternalServerError("The file could not be read.")
                ErrorTask(self, self._request).service()

    def _close(self) -> None:
        with _running_lock:
            _running.discard(self)
            self._socket.close()
        self._request.close()

    def check_client_disconnected(self) -> bool:
        return self not in _running

    def write_soon(self, data: bytes) -> int:
        self._preparing.close()
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._socket.send(rest) :]
                self._progressed_at = time.monotonic()
        except OSError:
            raise ClientDisconnected from None
        return len(data)
