"""A stand-in for the Hugging Face hub, on loopback.

It follows the hub's HTTP API for data set repositories, and Git LFS's batch API with its basic
and multipart transfers. It does not speak Xet.
"""

import base64
import hashlib
import json
import re
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import yaml

TOKEN, READ_TOKEN = "hf_dummy_that_may_write", "hf_dummy_that_may_read"
SIGNATURE = "signed0123456789"
_LFS_ENDINGS = (".mp4", ".npz", ".parquet")
_LFS_BYTES = 10_000_000
_PAGE = 7
_REPO = r"(?P<name>[^/]+/[^/]+)"
_ROUTES = [
    ("POST", "/api/repos/create", "create"),
    ("POST", "/api/validate-yaml", "validate"),
    ("GET", rf"/api/datasets/{_REPO}(?:/revision/(?P<revision>[^/]+))?", "info"),
    ("GET", rf"/api/datasets/{_REPO}/refs", "refs"),
    ("GET", rf"/api/datasets/{_REPO}/commits/(?P<revision>[^/]+)", "commits"),
    ("GET", rf"/api/datasets/{_REPO}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.+))?", "tree"),
    ("POST", rf"/api/datasets/{_REPO}/paths-info/(?P<revision>[^/]+)", "paths"),
    ("PUT", rf"/api/datasets/{_REPO}/settings", "settings"),
    ("POST", rf"/api/datasets/{_REPO}/preupload/main", "preupload"),
    ("POST", rf"/api/datasets/{_REPO}/commit/main", "commit"),
    ("POST", rf"/api/datasets/{_REPO}/tag/(?P<revision>[^/]+)", "tag"),
    ("POST", rf"/datasets/{_REPO}\.git/info/lfs/objects/batch", "batch"),
    ("POST", rf"/datasets/{_REPO}\.git/info/lfs/objects/verify", "verify"),
    ("GET", rf"/datasets/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", "resolve"),
    ("PUT", r"/storage/(?P<oid>\w+)(?:/(?P<part>\d+))?", "put"),
    ("POST", r"/storage/(?P<oid>\w+)", "complete"),
    ("GET", r"/storage/(?P<oid>\w+)", "get"),
]


def _sha256(content):
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class File:
    content: bytes
    lfs: bool = False

    @property
    def blob(self):
        """What Git stores: the content, or LFS's pointer to it."""
        if not self.lfs:
            return self.content
        return (
            "version https://git-lfs.github.com/spec/v1\n"
            f"oid sha256:{_sha256(self.content)}\nsize {len(self.content)}\n"
        ).encode()

    @property
    def blob_id(self):
        return hashlib.sha1(f"blob {len(self.blob)}\0".encode() + self.blob).hexdigest()


@dataclass
class Commit:
    title: str
    files: dict
    id: str = field(default_factory=lambda: hashlib.sha1(uuid.uuid4().bytes).hexdigest())


@dataclass
class Repo:
    private: bool
    commits: list = field(
        default_factory=lambda: [Commit("initial commit", {".gitattributes": File(b"*.mp4 lfs\n")})]
    )
    tags: dict = field(default_factory=dict)

    def at(self, revision):
        named = {"main": self.commits[-1], **self.tags, **{one.id: one for one in self.commits}}
        return named.get(revision or "main")

    def contents(self, revision="main"):
        files = self.at(revision).files
        return {path: file.content for path, file in files.items() if path != ".gitattributes"}

    def edit(self, files):
        """As on the hub's website."""
        added = {path: File(content) for path, content in files.items()}
        self.commits.append(Commit("Edit", self.commits[-1].files | added))


class Refusal(Exception):
    def __init__(self, status, message, code=None):
        self.status, self.message, self.code = status, message, code


class Hub(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.objects, self.parts = {}, {}, {}
        self.part_bytes = 100_000
        # The name of each request's route, and the objects that arrived and that were fetched.
        self.requests, self.received, self.served = [], [], []
        # Called with each route's name and arguments. It may raise `Refusal`, or return "request"
        # or "response", which is then cut off midway.
        self.fault = lambda route, **arguments: None
        self.lock = threading.RLock()


@contextmanager
def running_hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Hub

    def log_message(self, *arguments):
        pass

    def _serve(self):
        address, self.cut = urlsplit(self.path), None
        self.query = parse_qs(address.query)
        length = int(self.headers.get("Content-Length", 0))
        try:
            route, arguments = self._route(address.path)
            with self.server.lock:
                self.server.requests.append(route)
                self.cut = self.server.fault(route, **arguments)
            if self.cut == "request":
                self.rfile.read(length // 2)
                return
            self.body, length = self.rfile.read(length), 0
            with self.server.lock:
                self._authorize(route, arguments)
                getattr(self, route)(**arguments)
        except Refusal as refusal:
            self.rfile.read(length)
            headers = {"X-Error-Message": refusal.message}
            headers |= {"X-Error-Code": refusal.code} if refusal.code else {}
            self._send({"error": refusal.message}, refusal.status, headers)

    do_GET = do_HEAD = do_POST = do_PUT = _serve

    def _route(self, path):
        for method, pattern, route in _ROUTES:
            if method == self.command.replace("HEAD", "GET") and (
                found := re.fullmatch(pattern, path)
            ):
                return route, {
                    key: text and unquote(text) for key, text in found.groupdict().items()
                }
        raise Refusal(404, "Sorry, we can't find the page you are looking for.")

    def _authorize(self, route, arguments):
        """Also finds the repository and the commit that the address names."""
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if "oid" in arguments:
            if self.query.get("X-Amz-Signature") != [SIGNATURE]:
                raise Refusal(403, "SignatureDoesNotMatch")
            return
        if token not in ("", TOKEN, READ_TOKEN):
            raise Refusal(401, "Invalid credentials in Authorization header")
        if "name" in arguments:
            self.name = arguments.pop("name")
            self.repo = self.server.repos.get(self.name)
            if self.repo is None or (self.repo.private and not token):
                raise Refusal(404 if token else 401, "Repository not found", "RepoNotFound")
            self.at = self.repo.at(arguments.pop("revision", None))
            if self.at is None:
                raise Refusal(404, "Invalid rev id", "RevisionNotFound")
        if (
            self.command in ("POST", "PUT")
            and route not in ("validate", "paths")
            and token != TOKEN
        ):
            raise Refusal(403 if token else 401, "You don't have the rights to write here")

    def _send(self, value, status=200, headers=None):
        body = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        kind = "application/octet-stream" if isinstance(value, bytes) else "application/json"
        for key, text in (
            {"Content-Type": kind, "Content-Length": len(body)} | (headers or {})
        ).items():
            self.send_header(key, str(text))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if self.cut else body)

    def _send_page(self, items):
        start = int(self.query.get("cursor", [0])[0])
        query = urlencode(self.query | {"cursor": start + _PAGE}, doseq=True)
        following = f"{self.server.url}{urlsplit(self.path).path}?{query}"
        link = {"Link": f'<{following}>; rel="next"'} if items[start + _PAGE :] else {}
        self._send(items[start : start + _PAGE], headers=link)

    def _signed(self, path):
        return f"{self.server.url}/storage/{path}?X-Amz-Signature={SIGNATURE}"

    @property
    def json(self):
        return json.loads(self.body)

    def create(self):
        assert self.json["type"] == "dataset"
        name = f"{self.json['organization']}/{self.json['name']}"
        status = 409 if name in self.server.repos else 200
        self.server.repos.setdefault(name, Repo(self.json.get("visibility") == "private"))
        self._send({"url": f"{self.server.url}/datasets/{name}"}, status)

    def validate(self):
        front = yaml.safe_load(self.json["content"].split("\n---\n")[0])
        assert isinstance(front["pretty_name"], str)
        self._send({"errors": [], "warnings": []})

    def info(self):
        self._send({"id": self.name, "sha": self.at.id, "private": self.repo.private})

    def refs(self):
        main = {"name": "main", "ref": "refs/heads/main", "targetCommit": self.at.id}
        tags = [
            {"name": name, "ref": f"refs/tags/{name}", "targetCommit": commit.id}
            for name, commit in self.repo.tags.items()
        ]
        self._send({"branches": [main], "converts": [], "tags": tags})

    def commits(self):
        alike = {"authors": [], "date": "2026-01-01T00:00:00.000Z", "message": ""}
        self._send_page([{"id": c.id, "title": c.title, **alike} for c in self.repo.commits[::-1]])

    def tree(self, folder):
        prefix = f"{folder}/" if folder else ""
        entries = [entry for entry in self._entries() if entry["path"].startswith(prefix)]
        if not entries:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        if self.query["recursive"][0].lower() != "true":
            entries = [entry for entry in entries if "/" not in entry["path"].removeprefix(prefix)]
        self._send_page(entries)

    def paths(self):
        asked = parse_qs(self.body.decode())["paths"]
        self._send([entry for entry in self._entries() if entry["path"] in asked])

    def _entries(self):
        folders = sorted({path.rpartition("/")[0] for path in self.at.files} - {""})
        entries = [{"type": "directory", "path": path, "oid": "0" * 40} for path in folders]
        for path, file in sorted(self.at.files.items()):
            size = len(file.content)
            entries.append({"type": "file", "path": path, "oid": file.blob_id, "size": size})
            if file.lfs:
                pointer = len(file.blob)
                entries[-1]["lfs"] = {
                    "oid": _sha256(file.content),
                    "size": size,
                    "pointerSize": pointer,
                }
        return entries

    def settings(self):
        self.repo.private = self.json["visibility"] == "private"
        self._send({})

    def preupload(self):
        files = []
        for asked in self.json["files"]:
            path = asked["path"]
            is_lfs = path.endswith(_LFS_ENDINGS) or asked["size"] > _LFS_BYTES
            mode = "lfs" if is_lfs else "regular"
            files.append({"path": path, "uploadMode": mode, "shouldIgnore": False})
            if file := self.at.files.get(path):
                files[-1]["oid"] = _sha256(file.content) if file.lfs else file.blob_id
        self._send({"files": files})

    def batch(self):
        objects, part_bytes = self.json["objects"], self.server.part_bytes
        verify = {"href": f"{self.server.url}/datasets/{self.name}.git/info/lfs/objects/verify"}
        for one in objects:
            if one["oid"] not in self.server.objects:
                upload = {"href": self._signed(one["oid"])}
                if one["size"] > part_bytes:
                    numbers = range(1, -(-one["size"] // part_bytes) + 1)
                    upload["header"] = {str(n): self._signed(f"{one['oid']}/{n}") for n in numbers}
                    upload["header"]["chunk_size"] = str(part_bytes)
                one["actions"] = {"upload": upload, "verify": verify}
        is_multipart = any(one["size"] > part_bytes for one in objects)
        self._send({"transfer": "multipart" if is_multipart else "basic", "objects": objects})

    def put(self, oid, part):
        if part:
            self.server.parts[oid, int(part), _sha256(self.body)] = self.body
        else:
            self._store(oid, self.body)
        self._send(b"", headers={"ETag": _sha256(self.body)})

    def complete(self, oid):
        parts = (self.server.parts[oid, p["partNumber"], p["etag"]] for p in self.json["parts"])
        self._store(oid, b"".join(parts))
        self._send({})

    def _store(self, oid, content):
        if _sha256(content) != oid:
            raise Refusal(400, "BadDigest")
        self.server.objects[oid] = content
        self.server.received.append(oid)

    def verify(self):
        if len(self.server.objects.get(self.json["oid"], b"")) != self.json["size"]:
            raise Refusal(404, "Object not found")
        self._send({})

    def commit(self):
        header, *lines = map(json.loads, self.body.splitlines())
        if header["value"].get("parentCommit", self.at.id) != self.at.id:
            raise Refusal(412, "A commit has happened since. Please refresh and try again.")
        files = dict(self.at.files)
        for key, value in ((line["key"], line["value"]) for line in lines):
            if key == "file":
                files[value["path"]] = File(base64.b64decode(value["content"]))
            elif key == "lfsFile":
                if value["oid"] not in self.server.objects:
                    raise Refusal(400, "An LFS pointer pointed to a file that does not exist")
                files[value["path"]] = File(self.server.objects[value["oid"]], lfs=True)
            elif key != "deletedFile" or files.pop(value["path"], None) is None:
                raise Refusal(404, "A file with this name doesn't exist", "EntryNotFound")
        self.repo.commits.append(made := Commit(header["value"]["summary"], files))
        address = f"{self.server.url}/datasets/{self.name}/commit/{made.id}"
        self._send({"commitOid": made.id, "commitUrl": address, "success": True})

    def tag(self):
        if self.json["tag"] in self.repo.tags:
            raise Refusal(409, "Tag reference exists already")
        self.repo.tags[self.json["tag"]] = self.at
        self._send({})

    def resolve(self, path):
        if (file := self.at.files.get(path)) is None:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        headers = {"X-Repo-Commit": self.at.id, "ETag": f'"{file.blob_id}"'}
        if not file.lfs:
            return self._send_range(file.content, headers)
        oid = _sha256(file.content)
        headers |= {"X-Linked-Etag": f'"{oid}"', "X-Linked-Size": len(file.content)}
        # The real storage is another host, which the client tells by this name.
        location = self._signed(oid).replace("127.0.0.1", "localhost")
        return self._send(b"", 302, headers | {"Location": location})

    def get(self, oid):
        if not self.cut:
            self.server.served.append(oid)
        self._send_range(self.server.objects[oid], {})

    def _send_range(self, content, headers):
        if found := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start, size = int(found[1]), len(content)
            last = min(int(found[2] or size), size - 1)
            headers["Content-Range"] = f"bytes {start}-{last}/{size}"
            return self._send(content[start : last + 1], 206, headers)
        return self._send(content, headers=headers)
