"""What users stored with released versions, and how to read it all through today's code.

    python -m tests.compatibility.stored FOLDER     prints the contents of an unpacked archive

An archive holds `workspace`, `release`, `run` and `contents.json`, which is what this printed
in the version that made it. Never make an archive again: add one for each change of format.
"""

import hashlib
import json
import sys
from pathlib import Path

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def _sums(features):
    return {video_id: hashlib.sha256(frames.tobytes()).hexdigest() for video_id, frames in features}


def _captions(run_folder, release):
    from modeling.core.runs import load_run

    features = dict(release.features())
    written = load_run(run_folder).caption(release.groups("train"), features=features)
    return [each.caption for each in written]


def _release(release):
    from curation.core.release import verify_release

    return {
        "faults": verify_release(release.path),
        "groups": [[g.video_ids, g.captions] for g in release.groups("train")],
        "video_captions": release.video_captions(),
        "features": _sums(dict(release.features()).items()),
    }


def _since_the_first_format(stored, exported):
    """What the first version could not store. Its archive has none of these keys."""
    from curation.models import ReleaseReport, Vote
    from curation.services.releases.reporting import index_of

    columns = "pair__item__study", "pair__video__video_id", "voter", "answer", "counted"
    clips = {video: exported.clip(video) for video in exported.video_captions()}
    found = {
        "card": stored.collection.authors and [stored.collection.authors, stored.collection.limits],
        "votes": list(Vote.objects.order_by("pk").values_list(*columns)),
        "reports": [index_of(report) for report in ReleaseReport.objects.order_by("pk")],
        "released_clips": {video: path.stat().st_size for video, path in clips.items() if path},
    }
    return {name: value for name, value in found.items() if value}


def contents(folder):
    from django.core.files.storage import default_storage

    from annotation.models import Assignment, Payment
    from curation.core.release import open_release
    from curation.models import Caption, Clip, Collection, Decision, Member, Score
    from curation.services.features.feature_sets import frames_of
    from curation.services.releases.versions import opened_release
    from modeling.services.runs.results import coco_results
    from modeling.services.runs.trained import opened_run

    def rows(model, *columns):
        return list(model.objects.order_by("pk").values_list(*columns))

    things = Collection.objects.get(name="things")
    exported = open_release(folder / "release")
    stored = things.releases.latest("version")
    run = stored.runs.get(model="set")
    with opened_release(stored, clips=True) as release, opened_run(things, run.pk) as opened:
        in_workspace = {"release": _release(release), "run": _captions(opened.folder, release)}
    return {
        "members": rows(Member, "group__key", "video__video_id", "position", "role"),
        "captions": rows(Caption, "group__key", "text", "writer", "review", "verdict", "ter"),
        "scores": rows(Score, "revision", "member", "kind", "value", "signature"),
        "decisions": rows(Decision, "user__username", "action", "caption"),
        "answers": rows(Assignment, "worker__pseudonym", "state", "text"),
        "payments": rows(Payment, "visit__worker__platform_id", "cents", "state"),
        "clips": [default_storage.size(name) for (name,) in rows(Clip, "playable_file")],
        "features": _sums(frames_of(things.feature_sets.get().entries.all())),
        "results": [[each.scores, coco_results(each)] for each in run.results.order_by("pk")],
        "stored": in_workspace,
        "exported": {"release": _release(exported), "run": _captions(folder / "run", exported)},
    } | _since_the_first_format(stored, exported)


if __name__ == "__main__":
    from groupcap.workspace import open_workspace

    open_workspace()
    print(json.dumps(contents(Path(sys.argv[1])), indent=1))
