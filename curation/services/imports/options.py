"""What an import is asked to read, and how."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from curation.core.formats.clip_features import check_fps
from curation.core.formats.columns import parse_columns
from curation.core.formats.ids import parse_split
from curation.core.hub.names import parse_address
from curation.core.languages import MAX_TAG_LENGTH, parse_language
from groupcap_common.errors import UserError
from groupcap_common.options import check_options, option

INPUTS = ("videos", "captions", "features", "groups", "clips", "urls", "release")
# The inputs whose columns can be mapped, in the order in which they are read.
TABLES = ("clips", "urls", "captions")


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    hub: str = option(
        "",
        "Release on the Hugging Face hub",
        "Write owner/name for its newest version, or owner/name@v2.",
        max_length=250,
    )
    split: str = option("", "Split", "Train, val or test, for whatever names no split of its own.")
    columns: Sequence[str] = option(
        (),
        "Columns",
        "ROLE=COLUMN by name or number, such as caption=narration or start=2. With several "
        "tables, say which: clips:start=2.",
        flag="--column",
    )
    language: str = option(
        "",
        "Language",
        "Of the captions, such as zh or pt-BR. It becomes the collection's.",
        max_length=MAX_TAG_LENGTH,
    )
    cut_seconds: float | None = option(
        None,
        "Clip length",
        "Cut the videos into clips of this many seconds.",
        minimum=0.1,
        maximum=86_400,
        flag="--cut",
    )
    encode: bool = option(
        False,
        "Encode now",
        "Compute the clips' features too, from the frames that the import decodes anyway.",
    )
    feature_set: str = option(
        "", "Name of the features", "To keep several sets apart.", max_length=200
    )
    features_fps: float | None = option(
        None, "Features per second", "For long videos' features that do not span the video."
    )
    features_key: str = option(
        "",
        "Kind of features",
        "Which to read, such as rgb, where a video has several files or arrays.",
        max_length=200,
    )
    frames_fps: float | None = option(
        None,
        "Frames per second",
        "Take each folder of numbered pictures for a video at this rate.",
        minimum=0.01,
        maximum=1000,
    )
    fetch: bool = option(
        False, "Download", "Fetch each video of the collection that has an address and no file."
    )
    replace: bool = option(
        False, "Replace", "These files and captions take the place of those that the videos have."
    )

    def __post_init__(self) -> None:
        check_fps(self.features_fps)
        check_options(self)
        if self.hub:
            parse_address(self.hub)
        if self.split:
            parse_split(self.split)
        if self.language:
            parse_language(self.language)
        for kind in TABLES:
            parse_columns(self.columns_of(kind))

    @property
    def default_split(self) -> str | None:
        return parse_split(self.split) if self.split else None

    def columns_of(self, kind: str) -> list[str]:
        """The ROLE=COLUMN pairs for one table: those that name it, and those that name none."""
        return [pair for table, pair in map(_table_and_pair, self.columns) if table in ("", kind)]

    def check_inputs(self, given: Collection[str]) -> None:
        """Refuse an option that none of the given inputs could use."""
        if self.hub and "release" in given:
            raise UserError("Give one release: either its files, or its name on the hub.")
        if not (given or self.hub or self.fetch or self.language):
            raise UserError(f"Choose something to import: {', '.join(INPUTS)}.")
        if self.cut_seconds is not None and "videos" not in given:
            raise UserError("Cutting at a fixed length needs the videos to cut.")
        if self.encode and "features" in given:
            raise UserError("Either import features or encode the clips, not both at once.")
        for table, pair in map(_table_and_pair, self.columns):
            if not any(kind in given for kind in ([table] if table else TABLES)):
                wanted = table or "captions, clips or urls"
                raise UserError(f"The column {pair!r:.80} needs a table of {wanted} to be in.")


def _table_and_pair(text: str) -> tuple[str, str]:
    table, colon, pair = text.partition(":")
    return (table, pair) if colon and table in TABLES else ("", text)


@dataclass(frozen=True)
class ImportRequest(ImportOptions):
    """Paths are text, so that a request can be a job's arguments. Blank means none."""

    videos: str = ""
    captions: str = ""
    features: str = ""
    groups: str = ""
    clips: str = ""
    urls: str = ""
    # A release's folder or zip.
    release: str = ""
    # Only the operator's own command may fetch from the server's network.
    allow_private_urls: bool = False
    # Likewise, only that command reads the hub with the operator's token.
    use_hub_token: bool = False
    # The paths that a page or the API named, which must stay within the allowed folders.
    server_paths: Sequence[str] = ()

    @property
    def given(self) -> list[str]:
        return [kind for kind in INPUTS if getattr(self, kind)]
