"""The data card's list of a release's files, and the commands that read them."""

from collections.abc import Container, Iterator

from curation.core.release import markdown as md
from curation.core.release.configs import GROUPS
from curation.core.release.contents import Contents
from curation.core.release.lmms_eval import lmms_tasks
from curation.core.release.manifest import CLIPS, FEATURES, LMMS_EVAL, YOUTUBE
from curation.core.release.youtube import DOWNLOAD_COMMAND


def file_blocks(contents: Contents, files: Container[str]) -> Iterator[str]:
    tasks = ", ".join(f"`{name}`" for name in lmms_tasks(contents))
    holds = {
        "`train.jsonl`, `val.jsonl`, `test.jsonl`: one line a caption, in the format of AbstrActs "
        "(Takahashi et al. 2024). Lines with one `group_id` describe one group.": True,
        "`groups/`: each split with one line a group.": True,
        "`video_captions.jsonl`: each video's own captions.": True,
        f"`{CLIPS}/`: the clips, without location or device metadata, and the tables through "
        "which `datasets` reads them.": bool(contents.clips),
        f"`{YOUTUBE}`: the addresses and times of clips to download from YouTube.": YOUTUBE
        in files,
        f"`{FEATURES}`: frame features, for `numpy.load`.": FEATURES in files,
        "`coco/`: each split as COCO caption JSON, with a group in place of an image.": True,
        f"`{LMMS_EVAL}/`: tasks for lmms-eval: {tasks}.": bool(tasks),
        "`croissant.json`: the data described in Croissant.": True,
        "`manifest.json`: these facts, and each file's SHA-256.": True,
    }
    yield "## Files"
    yield md.bullets(item for item, applies in holds.items() if applies)
    yield "`datasets` loads the release from its folder, or by its name on the Hugging Face hub."
    code = [
        "from datasets import load_dataset",
        "",
        'captions = load_dataset("path/to/release")',
        f'groups = load_dataset("path/to/release", "{GROUPS}")',
    ]
    if contents.videos:
        code.append('videos = load_dataset("path/to/release", "video_captions")')
    yield md.code_block("\n".join(code), "python")
    if YOUTUBE in files:
        yield "This downloads the clips from YouTube, as far as they are still there."
        yield md.code_block(DOWNLOAD_COMMAND, "bash")
