"""A data set repository, reached through the hub's own client."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    RepoFile,
    errors,
    get_token,
)

from curation.core.hub.names import tag_of, version_of
from groupcap_common.errors import Conflict, TemporaryError, UserError

_KIND = "dataset"
_SECONDS_TO_ANSWER = 30
# The addresses that files are sent to and fetched from are signed in their query.
_QUERY = re.compile(r"\?[\w.%-]+=[^\s'\"]*")
LOG_IN = "Run `hf auth login`, or set HF_TOKEN"


@dataclass(frozen=True)
class RemoteFile:
    size: int
    # A large file is known by its SHA-256, and any other by its Git blob id.
    sha256: str | None
    blob_id: str


@dataclass(frozen=True)
class Head:
    commit: str
    is_private: bool


class Repository:
    """Call its methods within `connected`."""

    def __init__(self, name: str, token: str | None) -> None:
        self.name = name
        self._api = HfApi(token=token or False, library_name="groupcap")

    @property
    def url(self) -> str:
        return f"{self._api.endpoint}/datasets/{self.name}"

    def head(self) -> Head | None:
        """The newest commit. None where there is no repository that the token may read."""
        try:
            info = self._api.dataset_info(
                self.name, expand=["sha", "private"], timeout=_SECONDS_TO_ANSWER
            )
        except errors.GatedRepoError:
            raise
        except errors.RepositoryNotFoundError:
            return None
        return Head(str(info.sha), info.private is True)

    def versions(self) -> dict[int, str]:
        """The commit of each tagged version."""
        tags = self._api.list_repo_refs(self.name, repo_type=_KIND).tags
        return {
            version: self._commit_of(tag.name) for tag in tags if (version := version_of(tag.name))
        }

    def _commit_of(self, tag: str) -> str:
        # The list of refs may give an annotated tag's own id in place of its commit's.
        info = self._api.dataset_info(
            self.name, revision=tag, expand=["sha"], timeout=_SECONDS_TO_ANSWER
        )
        return str(info.sha)

    def history(self) -> dict[str, str]:
        """The title of each commit, the newest first."""
        commits = self._api.list_repo_commits(self.name, repo_type=_KIND)
        return {commit.commit_id: commit.title for commit in commits}

    def files(self, commit: str) -> dict[str, RemoteFile]:
        tree = self._api.list_repo_tree(self.name, recursive=True, revision=commit, repo_type=_KIND)
        return {
            file.path: RemoteFile(file.size, file.lfs.sha256 if file.lfs else None, file.blob_id)
            for file in tree
            if isinstance(file, RepoFile)
        }

    def fetch(
        self, commit: str, name: str, *, into: Path | None = None, again: bool = False
    ) -> Path | None:
        """Download a file to a folder, or else to the client's cache. None if there is none."""
        try:
            path = self._api.hf_hub_download(
                self.name,
                name,
                repo_type=_KIND,
                revision=commit,
                local_dir=into,
                force_download=again,
            )
        except errors.RemoteEntryNotFoundError:
            return None
        return Path(path)

    def create_private(self) -> None:
        self._api.create_repo(self.name, repo_type=_KIND, private=True, exist_ok=True)

    def make_public(self) -> None:
        self._api.update_repo_settings(self.name, repo_type=_KIND, private=False)

    def commit(
        self, parent: str, title: str, added: Mapping[str, Path], deleted: Sequence[str]
    ) -> str:
        """Upload and commit. The hub refuses it if somebody else has committed since `parent`."""
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationDelete(name, is_folder=False) for name in deleted),
            *(CommitOperationAdd(name, path) for name, path in added.items()),
        ]
        return self._api.create_commit(
            self.name, operations, commit_message=title, repo_type=_KIND, parent_commit=parent
        ).oid

    def tag(self, version: int, commit: str) -> None:
        self._api.create_tag(self.name, tag=tag_of(version), revision=commit, repo_type=_KIND)


def own_token() -> str | None:
    """The token of whoever runs this process, from HF_TOKEN or from `hf auth login`."""
    token = get_token()
    if token and not re.fullmatch(r"[!-~]+", token):
        raise UserError(f"The hub token holds a space or an odd character. {LOG_IN} again.")
    return token


@contextmanager
def connected(name: str, token: str | None) -> Iterator[Repository]:
    """The client's failures become users' errors. Neither they nor its log show a secret."""

    def redacted(text: str) -> str:
        return _QUERY.sub("", text.replace(token, "[hidden]") if token else text)

    def redact_record(record: logging.LogRecord) -> bool:
        record.msg, record.args = redacted(record.getMessage()), None
        return True

    handlers = list(logging.getLogger("huggingface_hub").handlers)
    for handler in handlers:
        handler.addFilter(redact_record)
    try:
        yield Repository(name, token)
    except UserError:
        raise
    except (OSError, httpx2.HTTPError, RuntimeError, ValueError) as error:
        kind, message = _explained(name, error)
        raise kind(redacted(message)) from None
    finally:
        for handler in handlers:
            handler.removeFilter(redact_record)


def _explained(name: str, error: BaseException) -> tuple[type[UserError], str]:
    # The client wraps what went wrong with one file.
    while type(error) in (RuntimeError, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    said, status = " ".join(str(error).split()) or type(error).__name__, 0
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        said = f"{status}: {error.server_message or error.response.reason_phrase}"
    said = said[:500].rstrip(".")
    if isinstance(error, errors.OfflineModeIsEnabled):
        return UserError, "The hub cannot be reached while HF_HUB_OFFLINE is set."
    if status in (401, 403):
        return UserError, (
            f"The hub refused access to {name} ({said}). {LOG_IN}, with a token that has the "
            "right to it."
        )
    if status in (409, 412):
        return Conflict, f"Somebody else changed {name} meanwhile ({said}). Try again."
    if status in (400, 402, 404, 413, 422) or isinstance(error, ValueError):
        return UserError, f"The hub refused a request about {name} ({said})."
    return TemporaryError, (
        f"The transfer with the hub broke off ({said}). Try again: the files that have arrived "
        "are kept."
    )
