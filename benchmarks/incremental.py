"""Time a collection's first run, and the run after 1% more videos, with the default models.

    python -m benchmarks.incremental DATA_DIR [--videos 200] [--captions 5] [--seed 0]

A run imports all videos, builds groups, filters and exports. The videos are a seeded sample of
VATEX val, each with its first few captions, and are grouped by the default text encoder. A group's
caption is one of its videos' last captions, which are not imported, chosen by a hash of the group.
So every group that is new has a sentence to judge. Adding the captions is not timed, and the models
are loaded beforehand on another collection.

It counts the pairs that the NLI model judges and the videos that are encoded. Then it runs a fresh
collection of all the videos, and fails unless each line of that release is in the other.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from devkit.inputs import write_lines

STEPS = ("import", "build", "filter", "export")


def _cpu_seconds() -> float:
    """With the children that have ended, such as the one that runs Faiss."""
    return sum(os.times()[:4])


def run(collection: Any, videos: list[dict], own: int, out: Path) -> dict[str, Any]:
    from curation.models import Entailment, FeatureShard, Source
    from curation.services.groups.captions import add_caption
    from curation.services.releases.exporting import copy_release
    from curation.services.rows import content_hash
    from jobs.runner import run_now

    rows = [{"video_id": v["video_id"], "captions": v["captions"][:own]} for v in videos]
    held_out = {video["video_id"]: video["captions"][own:] for video in videos}
    table = write_lines(out.with_suffix(".jsonl"), rows)
    pairs, shard = Entailment.objects.count(), FeatureShard.objects.order_by("pk").last()
    found: dict[str, Any] = {}

    def step(name: str, kind: str, **arguments: Any) -> None:
        wall, cpu = time.perf_counter(), _cpu_seconds()
        run_now(kind, arguments, scope=collection.scope)
        if kind == "release":
            copy_release(collection.releases.latest("version"), out)
        found[name] = (_cpu_seconds() - cpu, time.perf_counter() - wall)

    step("import", "import", captions=str(table))
    step("build", "build")
    new = list(collection.groups.filter(current=True, frozen=False))
    for group in new:
        ids = sorted(group.members.values_list("video__video_id", flat=True))
        choices = [text for video_id in ids for text in held_out[video_id]]
        add_caption(group.pk, choices[int(content_hash(ids), 16) % len(choices)], Source.CROWD)
    step("filter", "filter")
    step("export", "release", unfiltered=True)
    entries = collection.feature_sets.get().entries.filter(shard__gt=shard.pk if shard else 0)
    judged = Entailment.objects.count() - pairs
    return found | {"groups": len(new), "pairs": judged, "encoded": entries.count()}


def _lines(folder: Path) -> Counter[str]:
    """Each line's caption with its scores. Twins of one set of videos may differ in their seed."""
    found = Counter[str]()
    for line in map(json.loads, (folder / "train.jsonl").read_text().splitlines()):
        videos = sorted((v["video_id"], v["ter_score"], v.get("fit")) for v in line["videos"])
        scores = [line[key] for key in ("caption", "verdict", "abstractness", "specificity")]
        found[json.dumps([scores, videos])] += 1
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--videos", type=int, default=200)
    parser.add_argument("--captions", type=int, default=5, choices=range(1, 10))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lines = (options.data / "vatex" / "validation.jsonl").read_bytes().splitlines()
    count, more = options.videos, max(1, round(options.videos / 100))
    videos = random.Random(options.seed).sample([*map(json.loads, lines)], count + more + 7)
    videos, others = videos[:-7], videos[-7:]
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        os.environ["GROUPCAP_HOME"] = str(folder / "home")
        from groupcap.workspace import open_workspace

        open_workspace()
        from accounts.services import operator
        from curation.services.collections.setup import create_collection

        run(create_collection("warm", operator()), others, 1, folder / "warm")
        grown = create_collection("grown", operator())
        first = run(grown, videos[:count], options.captions, folder / "first")
        second = run(grown, videos, options.captions, folder / "second")
        print(f"{'CPU s (wall s)':16}{f'{count} videos':>18}{f'{more} more':>18}")
        for name in STEPS:
            print(
                f"{name:16}"
                + "".join("{:10.2f} ({:5.1f})".format(*r[name]) for r in (first, second))
            )
        for name in ("groups", "pairs", "encoded"):
            print(f"{name:16}{first[name]:18,}{second[name]:18,}")
        cpu, wall = (
            sum(second[s][n] for s in STEPS) / sum(first[s][n] for s in STEPS) for n in (0, 1)
        )
        print(
            f"The second run took {cpu:.1%} of the first's CPU time, {wall:.1%} of its wall time.",
            flush=True,
        )
        run(create_collection("fresh", operator()), videos, options.captions, folder / "fresh")
        fresh, ours = _lines(folder / "fresh"), _lines(folder / "second")
    print(
        f"{(fresh & ours).total():,} of a fresh run's {fresh.total():,} lines are in its release, "
        f"beside {(ours - fresh).total():,} of groups that had been captioned before."
    )
    return 1 if fresh - ours else 0


if __name__ == "__main__":
    sys.exit(main())
