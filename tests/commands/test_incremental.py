"""A run after more videos have come does only the new work, and ends as a fresh run would."""

import json

from curation.core.encoders.text import PretrainedTextEncoder
from curation.core.scoring.nli.classifier import PairClassifier
from curation.models import Entailment, Source
from curation.services.collections.setup import create_collection
from curation.services.groups.captions import add_caption
from curation.services.releases.versions import opened_release
from devkit.inputs import THEMES, write_lines
from jobs.runner import run_now


def spy(monkeypatch, kind, name):
    """The items that each call of a method is given."""
    seen, real = [], getattr(kind, name)

    def noting(self, items, *arguments, **options):
        seen.extend(items)
        return real(self, items, *arguments, **options)

    monkeypatch.setattr(kind, name, noting)
    return seen


def run(collection, count, folder):
    """The release's lines, by their videos."""
    rows = [
        {"video_id": f"v{n:02}", "caption": f"{THEMES[n % 3]} {'now ' * n}"} for n in range(count)
    ]
    table = write_lines(folder / f"{count}.jsonl", rows)
    run_now("import", {"captions": str(table)}, scope=collection.scope)
    run_now("build", {"settings": {"size": 2}}, scope=collection.scope)
    for group in collection.groups.filter(current=True, frozen=False):
        first = min(group.members.values_list("video__video_id", flat=True))
        add_caption(group.pk, THEMES[int(first[1:]) % 3], Source.CROWD)
    run_now("filter", {"thresholds": {"judge": "ter"}}, scope=collection.scope)
    run_now("release", {"unfiltered": True}, scope=collection.scope)
    with opened_release(collection.releases.latest("version")) as release:
        return {
            json.dumps(sorted((video.video_id, video.ter_score) for video in line.videos)): [
                line.raw[key] for key in ("caption", "abstractness", "specificity", "verdict")
            ]
            for line in release.lines("train")
        }


def test_more_videos_cost_only_their_own_work(owner, tmp_path, with_tiny_models, monkeypatch):
    judged = spy(monkeypatch, PairClassifier, "judge")
    encoded = spy(monkeypatch, PretrainedTextEncoder, "encode")
    grown = create_collection("grown", owner)
    first = run(grown, 10, tmp_path)
    pairs = len(judged)
    second = run(grown, 11, tmp_path)
    assert 0 < len(judged) - pairs < pairs / 2 and len(set(judged)) == len(judged)
    assert len(encoded) == 11

    Entailment.objects.all().delete()
    fresh = run(create_collection("fresh", owner), 11, tmp_path)
    assert fresh.items() <= second.items()
    assert second.keys() == first.keys() | fresh.keys() != first.keys()
