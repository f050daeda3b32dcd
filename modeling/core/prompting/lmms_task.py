"""This release as tasks for lmms-eval, with groupcap's own prompts, reply reader and tokeniser.

    lmms-eval --include_path RELEASE/lmms-eval --tasks groupcap_val --model ...

Where the release holds no clips, GROUPCAP_VIDEOS names a folder of them, already cut and named by
their ids. The predictions are saved as COCO results, for `groupcap evaluate`.
"""

# Every release carries this file as lmms-eval/task.py, with what it imports from groupcap copied
# in by `groupcap_common.standalone`. It runs in lmms-eval's environment.

import json
import logging
import os
import unicodedata
import zipfile
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from curation.core.chat.wording import caption_in, is_refusal
from curation.core.formats.ids import without_extension
from curation.core.scoring.text import clean_caption, has_words
from modeling.core.metrics.left_out import places_left_out
from modeling.core.metrics.tokenizer import needs_characters, tokenize, tokenize_by_characters
from modeling.core.prompting.prompts import ABSTRACTIVE, CONTRASTIVE, in_language

MAX_VIDEOS, MAX_CAPTIONS = 8, 5
METRICS = ("CIDEr", "BLEU_4", "ROUGE_L", "groups", "empty_captions")
# What lmms-eval gives as the reply to a request that failed.
_FAILED = "[LMMS_EVAL_REQUEST_FAILED"
# Links are not followed: in the hub's cache, they lead out of the release.
_RELEASE = Path(__file__).absolute().parent.parent


@cache
def _manifest() -> dict[str, Any]:
    return json.loads((_RELEASE / "manifest.json").read_bytes())


def _language() -> str:
    return _manifest()["facts"].get("language") or "en"


@cache
def _clips() -> dict[str, str]:
    if folder := os.environ.get("GROUPCAP_VIDEOS"):
        files = sorted(Path(folder).absolute().rglob("*"))
        ids = {path: without_extension(path.name) for path in files}
        videos = {path: video for path, video in ids.items() if video != path.name}
        escaped = {unquote(video): str(path) for path, video in videos.items()}
        return escaped | {video: str(path) for path, video in videos.items()}
    return {video: str(_RELEASE / name) for video, name in _manifest().get("clips", {}).items()}


@cache
def _captions() -> dict[str, list[str]]:
    own = {
        video["video_id"]: [clean_caption(text) for text in video["captions"] if has_words(text)]
        for video in _rows("video_captions.jsonl")
    }
    return {video: texts[:MAX_CAPTIONS] for video, texts in own.items() if texts}


def _having(inputs: str) -> dict[str, Any]:
    return _clips() if inputs == "clips" else _captions()


def groups_with_clips(dataset: Any) -> Any:
    remedy = "Download the clips, and name their folder in GROUPCAP_VIDEOS."
    return _groups(dataset, "clips", remedy)


def groups_with_captions(dataset: Any) -> Any:
    return _groups(dataset, "captions", "Run the task that shows clips.")


def _rows(name: str) -> list[dict[str, Any]]:
    return [*map(json.loads, (_RELEASE / name).read_bytes().splitlines())]


@cache
def _scored(split: str) -> list[dict[str, Any]]:
    """The groups that `groupcap evaluate` scores, whichever input a model is shown."""
    having = {"clips": set(_clips())}
    if not any(line.get("source") == "mined" for line in _rows(f"{split}.jsonl")):
        having["captions"] = set(_captions())
    if (_RELEASE / "features.npz").is_file():
        with zipfile.ZipFile(_RELEASE / "features.npz") as archive:
            having["features"] = {name.removesuffix(".npy") for name in archive.namelist()}
    groups = _rows(f"groups/{split}.jsonl")
    found = places_left_out([group["video_ids"] for group in groups], having)
    return [g for place, g in enumerate(groups) if not any(place in own for own in found.values())]


def _can_show(group: dict[str, Any], inputs: str) -> bool:
    return any(video in _having(inputs) for video in group["video_ids"])


def _groups(dataset: Any, inputs: str, remedy: str) -> Any:
    """The groups to ask about, each with those of its videos that can be shown."""
    every, having = [*map(json.loads, dataset["text"])], _having(inputs)
    missing: set[str] = set()
    groups, scored = [], {group["group_id"] for group in _scored(every[0]["split"])}
    for group in every:
        for side in ("video_ids", "reference_ids"):
            missing.update(video for video in group[side] if video not in having)
            group[f"shown_{side}"] = [v for v in dict.fromkeys(group[side]) if v in having]
        if group["group_id"] in scored and _can_show(group, inputs):
            groups.append(group | {"inputs": inputs})
    if not groups:
        raise ValueError(f"None of these groups' videos has {inputs}. {remedy}")
    if missing:
        logging.warning(f"No {inputs} for {len(missing)} of the videos, such as {min(missing)}.")
    if len(scored) < len(every):
        logging.warning(f"Videos are missing, so {len(scored)} of {len(every)} groups are scored.")
    if bare := len(scored) - len(groups):
        logging.warning(f"With no {inputs}, {bare} of {len(scored)} groups are scored as empty.")
    return type(dataset).from_list(groups)


def doc_to_messages(doc: dict[str, Any]) -> list[dict[str, Any]]:
    """Videos are numbered and never named, since an id may tell what it shows."""
    wording = in_language(CONTRASTIVE if doc["reference_ids"] else ABSTRACTIVE, _language())
    text, _, closing = wording.partition("{videos}")
    targets = "Target video" if doc["reference_ids"] else "Video"
    content = []
    for role, side in ((targets, "shown_video_ids"), ("Reference video", "shown_reference_ids")):
        for number, video in enumerate(doc[side][:MAX_VIDEOS], 1):
            text += f"{role} {number}:\n"
            if doc["inputs"] == "clips":
                content += [
                    {"type": "text", "text": text},
                    {"type": "video", "url": _clips()[video]},
                ]
                text = "\n"
            else:
                text += "".join(
                    f"{json.dumps(t, ensure_ascii=False)}\n" for t in _captions()[video]
                )
    return [{"role": "user", "content": [*content, {"type": "text", "text": text + closing}]}]


def doc_to_visual(doc: dict[str, Any]) -> list[str]:
    """With `doc_to_text`, for models that take all their videos before the text."""
    return [part["url"] for part in doc_to_messages(doc)[0]["content"] if "url" in part]


def doc_to_text(doc: dict[str, Any]) -> str:
    return "".join(part.get("text", "") for part in doc_to_messages(doc)[0]["content"])


def doc_to_target(doc: dict[str, Any]) -> str:
    return "\n".join(doc["captions"])


def process_results(doc: dict[str, Any], results: list[str]) -> dict[str, Any]:
    reply = results[0] or ""
    caption = "" if reply.startswith(_FAILED) or is_refusal(reply) else caption_in(reply)
    result = {"image_id": doc["group_id"], "caption": caption, "references": doc["captions"]}
    saved = result | {"split": doc["split"], "inputs": doc["inputs"]}
    return dict.fromkeys(METRICS if doc["captions"] else METRICS[-2:], saved)


def _completed(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With an empty caption for each group that is scored and has nothing to show."""
    scored, inputs = _scored(results[0]["split"]), results[0]["inputs"]
    bare = [group for group in scored if not _can_show(group, inputs)]
    if len(results) + len(bare) < len(scored):  # a trial with --limit
        return results
    return results + [{"caption": "", "references": group["captions"]} for group in bare]


def _tokens(results: list[dict[str, Any]]) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """The references and the predictions, as pycocoevalcap's scorers take them."""
    results = _completed(results)
    texts = [text for result in results for text in result["references"]]
    split = tokenize_by_characters if needs_characters(_language(), texts) else tokenize

    def tokens(text: str) -> str:
        return " ".join(split(unicodedata.normalize("NFC", text)))

    return (
        {n: [*map(tokens, result["references"])] for n, result in enumerate(results)},
        {n: [tokens(result["caption"])] for n, result in enumerate(results)},
    )


def cider(results: list[dict[str, Any]]) -> float:
    from pycocoevalcap.cider.cider import Cider

    return 100 * float(Cider().compute_score(*_tokens(results))[0])


def bleu_4(results: list[dict[str, Any]]) -> float:
    from pycocoevalcap.bleu.bleu import Bleu

    return 100 * Bleu(4).compute_score(*_tokens(results), verbose=0)[0][3]


def rouge_l(results: list[dict[str, Any]]) -> float:
    from pycocoevalcap.rouge.rouge import Rouge

    return 100 * float(Rouge().compute_score(*_tokens(results))[0])


def empty_captions(results: list[dict[str, Any]]) -> int:
    return sum(not result["caption"] for result in _completed(results))


def count_groups(results: list[dict[str, Any]], args: Any = None) -> int:
    """How many groups were scored. Their predictions are saved under `--output_path`."""
    if output := getattr(args, "output_path", None):
        split, inputs = results[0]["split"], results[0]["inputs"]
        entries = [{"image_id": one["image_id"], "caption": one["caption"]} for one in results]
        # `groupcap evaluate` wants an entry for a group that no model is asked about, too.
        asked = {group["group_id"] for group in _scored(split) if _can_show(group, inputs)}
        ids = (group["group_id"] for group in _rows(f"groups/{split}.jsonl"))
        entries += [{"image_id": one, "caption": ""} for one in ids if one not in asked]
        folder = Path(output).parent if Path(output).suffix == ".json" else Path(output)
        path = folder / "submissions" / f"groupcap_{split}_{inputs}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(entries, indent=1), encoding="utf-8")
    return len(_completed(results))
