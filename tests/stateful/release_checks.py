"""What must hold of every release. It reads the files with `json` alone, and judges by itself."""

import json
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass

import pyarrow.parquet

from tests.word_judge import entails

SPLITS = ("train", "val", "test")


@dataclass
class Truth:
    """What people did, as plain rows say it."""

    premises: dict[str, list[str]]
    sources: dict[str, str]
    captions: int
    refused: set[str]
    accepted: set[str]
    reported_videos: set[str]
    reported_captions: set[str]
    imported: set[str]
    drafts: set[str]
    # Each video's clip, by its key.
    clips: dict[str, str | None]
    frame_judge: str
    withheld: bool
    # The caption, the video, the voter and the answer.
    votes: list[tuple[str, str, str, str]]

    def voted(self, caption, video):
        said = {v: answer for *pair, v, answer in self.votes if pair == [caption, video]}
        for answer, count in Counter(said.values()).items():
            if count > len(said) / 2:
                return {"yes": True, "no": False}.get(answer)
        return None


def looks_true(caption, clip):
    """What the frame judge says of a caption and a clip's key."""
    return zlib.crc32(f"{caption} {clip}".encode()) % 3 > 0


def _lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def _ids(line):
    return [video["video_id"] for video in line["videos"] + line.get("references", [])]


def check_release(folder, answers, truth, unfiltered):
    """`answers` is the folder whose test lines have their captions."""
    public = {split: _lines(folder / f"{split}.jsonl") for split in SPLITS}
    whole = {split: _lines(answers / f"{split}.jsonl") for split in SPLITS}
    facts = json.loads((folder / "manifest.json").read_text())["facts"]
    card = (folder / "README.md").read_text()
    videos = {row["video_id"]: row for row in _lines(folder / "video_captions.jsonl")}
    _check_splits(whole, videos, card, truth)
    for lines in whole.values():
        _check_one_input_a_group(lines)
        for line in lines:
            _check_verdict(line, facts["filter"], truth, unfiltered)
    _check_counts(public, whole, facts, card, truth)
    _check_what_models_did(public, whole, facts, card, truth)
    _check_privacy(folder, public, whole, videos, truth)


def _check_splits(lines, videos, card, truth):
    of_video, of_imports, of_source = defaultdict(set), defaultdict(set), defaultdict(set)
    for split in SPLITS:
        for line in lines[split]:
            for video in _ids(line):
                of_video[video].add(split)
                of_source[truth.sources[video]].add(split)
                if line["caption"] in truth.imported:
                    of_imports[video].add(split)
                else:
                    assert videos[video]["split"] == split
    shared = [video for video, splits in of_video.items() if len(splits) > 1]
    stated = re.search(r"Videos that are in more than one split: (\d+)", card)
    assert len(shared) == (int(stated[1]) if stated else 0)
    assert all(of_video[video] == of_imports[video] for video in shared)
    if any(len(splits) > 1 for splits in of_source.values()):
        assert "came with the imported data" in card or "one pool" in card


def _check_one_input_a_group(lines):
    inputs = defaultdict(set)
    for line in lines:
        inputs[line["group_id"]].add(tuple(_ids(line)))
    assert all(len(found) == 1 for found in inputs.values())


def _check_verdict(line, thresholds, truth, unfiltered):
    ours = "groupcap_" if "verdict" not in line else ""
    verdict = line.get(f"{ours}verdict", "unscored")
    assert (verdict == "accepted") == (line["caption"] in truth.accepted) or line[
        "source"
    ] == "mined"
    if verdict == "unscored":
        assert unfiltered or ours
        return
    counts = []
    for video in line["videos"]:
        own = truth.premises[video["video_id"]]
        count = sum(entails(text, line["caption"]) for text in own) if own else None
        stated = video.get(f"{ours}ter_score")
        assert stated == count or (verdict == "accepted" and stated is None)
        fit = video.get(f"{ours}fit")
        if video.get(f"{ours}fit_from") == "frames":
            assert truth.frame_judge and not own
            assert fit == looks_true(line["caption"], truth.clips[video["video_id"]])
        else:
            assert fit is None or fit == min(count, 1)
            if thresholds.get("judge") == "fit" and verdict != "accepted":
                assert (fit is None) == (count is None)
        counts.append(count)
    if unfiltered or verdict == "accepted":
        return
    assert verdict in ("passed", "unjudged")
    assert len(counts) >= thresholds["min_videos"]
    specificity = line.get(f"{ours}specificity")
    assert specificity is None or specificity >= thresholds.get("min_specificity", 0)
    least = thresholds[f"min_{thresholds['judge']}"]
    judged = 0
    for video, count in zip(line["videos"], counts, strict=True):
        voted = truth.voted(line["caption"], video["video_id"])
        assert video.get("voted_true") == voted
        score = video.get(f"{ours}fit") if thresholds["judge"] == "fit" else count
        fits = (score is None or score >= least) if voted is None else voted
        assert fits != video.get("kept_by_reviewer", False)
        judged += score is not None or voted is True
    assert (verdict == "passed") == (judged >= thresholds["min_videos"])


def _check_counts(public, whole, facts, card, truth):
    def row(title):
        cells = re.search(rf"^\| {title} \|(.*)\|$", card, re.MULTILINE)[1].split("|")
        return [cell.strip() for cell in cells]

    groups = [{line["group_id"]: line["videos"] for line in public[s]} for s in SPLITS]
    ids = [[video["video_id"] for own in some.values() for video in own] for some in groups]
    assert row("Groups") == [str(len(some)) for some in groups]
    assert row("Videos") == [str(len(some)) for some in ids]
    assert row("Unique videos") == [str(len(set(some))) for some in ids]
    captions = [str(len(whole[split])) for split in SPLITS]
    if truth.withheld and whole["test"]:
        captions[2] = "withheld"
    assert row("Captions") == captions
    assert sum(map(len, whole.values())) + sum(facts["dropped"].values()) == truth.captions
    if truth.withheld:
        assert "test" not in facts["funnel"]
    else:
        left_out = sum((Counter(own["left_out"]) for own in facts["funnel"].values()), Counter())
        assert left_out == facts["dropped"]
    by_crowd = [
        line for lines in public.values() for line in lines if line.get("source") == "crowd"
    ]
    assert sum(facts["captions_per_worker"]) <= len(by_crowd)

    shown = [line for lines in public.values() for line in lines]
    verdicts = Counter(line.get("verdict", line.get("groupcap_verdict")) for line in shown)
    accepted = re.search(r"Accepted by a reviewer \| (\d+)", card)
    assert verdicts["accepted"] == (int(accepted[1]) if accepted else 0)
    assert ("Instructions to the writers" in card) == bool(by_crowd)
    assert not facts["answers_copy"]

    if facts["filter"]:
        for verdict, words in (("passed", "filter judged"), ("unjudged", "could not judge")):
            stated = re.search(rf"{words} (\d+)", card)
            assert verdicts[verdict] == (int(stated[1]) if stated else 0)
    else:
        assert not any(reason.startswith("filter") for reason in facts["dropped"])


def _check_what_models_did(public, whole, facts, card, truth):
    def stated(words):
        found = re.search(rf"{words} (\d+)", card)
        return int(found[1]) if found else 0

    for split, lines in whole.items():
        for line in (line for line in lines if line["caption"] in truth.drafts):
            assert line["source"] == "model"
            assert split == "train" or line["caption"] in truth.accepted
    shown = [line for lines in public.values() for line in lines if "caption" in line]
    assert stated("groupcap drafted") == sum(line["caption"] in truth.drafts for line in shown)
    videos = [video for line in shown for video in line["videos"]]
    looked_at = sum("fit_from" in video or "groupcap_fit_from" in video for video in videos)
    assert not facts["filter"] or stated("marked fit_from:") == looked_at
    signatures = facts["signatures"].get("fit_from_frames", [])
    assert signatures or not looked_at
    assert all(f"|model:{truth.frame_judge}|" in signature for signature in signatures)
    assert "127.0.0.1" not in card


def _text_of(path):
    if path.suffix == ".parquet":
        return json.dumps(pyarrow.parquet.read_table(path).to_pylist())
    return "" if path.suffix in (".npz", ".mp4") else path.read_text()


def _check_privacy(folder, public, whole, videos, truth):
    text = "".join(_text_of(path) for path in folder.rglob("*") if path.is_file())
    secrets = truth.refused | truth.reported_captions
    secrets |= {f'"{video}"' for video in truth.reported_videos}
    if truth.withheld:
        secrets |= {line["caption"] for line in whole["test"]}
        assert not any("caption" in line for line in public["test"])
    # A mined phrase is not unique to its group.
    unique = {secret for secret in secrets if secret.endswith((")", '"'))} | {"WorkerId"}
    assert not [secret for secret in unique if secret in text]
    with_clips = {path.stem for path in folder.glob("videos/*.mp4")}
    assert with_clips <= videos.keys() - truth.reported_videos
    with zipfile.ZipFile(folder / "features.npz") as archive:
        with_features = {name.removesuffix(".npy") for name in archive.namelist()}
    assert with_features <= videos.keys()
