"""Whatever is done in whatever order, and killed midway, each release is true.

GROUPCAP_TEST_HISTORIES sets how many histories are run. A new feature adds its rule here.
"""

import operator
import os
import re
from base64 import b64decode
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.db.models import Count, F, Q
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from annotation.models import Assignment, Task, Worker
from annotation.services.campaigns.lifecycle import create_campaign, reopen_sent_back
from annotation.services.workers import send_back
from curation.core.chat.messages import Frames
from curation.core.grouping import GroupingSettings
from curation.core.mining import MiningSettings
from curation.core.scoring.frame_options import FrameJudgeOptions
from curation.core.verification.sampling import CertifyOptions
from curation.models import (
    Caption,
    Collection,
    ImportChange,
    MediaFile,
    Member,
    Report,
    VideoCaption,
    Vote,
)
from curation.services.clusters import trees
from curation.services.collections.setup import create_collection
from curation.services.deletion.deleting import delete
from curation.services.deletion.freeing import collect_garbage
from curation.services.deletion.selecting import select
from curation.services.features.feature_sets import mean_vectors
from curation.services.groups import grouping, manual_groups
from curation.services.groups.captions import set_withdrawn
from curation.services.groups.derived import refresh_availability, reports_in
from curation.services.groups.mining import mine_collection
from curation.services.imports.history import last_import
from curation.services.imports.importing import ImportRequest, run_import
from curation.services.imports.undo_plan import plan_undo
from curation.services.imports.undoing import undo_import
from curation.services.releases import versions
from curation.services.releases.stored import local_release, stored_clip
from curation.services.review import reports, reviewing
from curation.services.scoring import verdicts
from curation.services.scoring.filtering import set_thresholds
from curation.services.scoring.frame_fits import choose_frame_judge
from curation.services.scoring.scorer_runs import score_captions
from curation.services.splits.leaks import leaking_groups, repair_leaks
from curation.services.splits.setting import SplitRequest, set_splits
from curation.services.verification.certifying import plan_certification
from curation.services.verification.publishing import publish_certificate
from curation.services.verification.samples import start_study
from curation.services.verification.studies import PlannedItem, create_study, pairs_of
from curation.services.verification.voting import record_votes, set_counted, votes_in
from curation.services.videos.caption_edits import captions_in, edit_video_caption
from curation.services.videos.records import remove_video_captions
from curation.storage import fault_of
from devkit.clips import write_clip
from devkit.inputs import write_lines
from groupcap_common.errors import UserError
from groupcap_common.progress import silent
from modeling.core.naming.options import DraftOptions
from modeling.services.labelling.drafting import draft_captions, drafting_arguments
from tests.annotation.crowd import answer_next
from tests.fakes.openai import parts_of, text_of
from tests.stateful.release_checks import SPLITS, Truth, check_release, looks_true
from tests.states import state_of, step
from tests.world import add_playable_videos

SENTENCES = ("cut the onion", "cut the bread", "fry the onion", "fry the egg")
words = st.sampled_from(["the", "the", "cut", "onion", "fry", "elephant"])
sentences = st.sampled_from(SENTENCES)
flags = st.booleans()
numbers = st.integers(0, 999)
splits = st.sampled_from(SPLITS)
# The number of the statement at which a step's process dies, if it does.
kills = st.sampled_from([None, None, None, 1]).flatmap(
    lambda dies: st.integers(1, 120) if dies else st.none()
)
thresholds = st.builds(
    operator.or_,
    st.sampled_from([*({"min_ter": n} for n in range(3)), {"min_fit": 0}, {}, {}]),
    st.fixed_dictionaries({"min_videos": st.integers(1, 3)}),
)
serial = count()


def pick(rows, number):
    rows = list(rows.order_by("pk"))
    if not rows:
        raise UserError("There is none.")
    return rows[number % len(rows)]


def pictures(body):
    """The keys of the clips that a request shows, which stand in for their frames."""
    return [b64decode(one["url"].partition(",")[2]).decode() for one in parts_of(body, "image_url")]


def chat_answer(body):
    if asked := re.search(r'^"(.*)"\nAnswer yes or no', text_of(body), re.MULTILINE):
        return "Yes" if looks_true(asked[1], pictures(body)[0]) else "No"
    return f"the (draft {next(serial)})" if body["model"] != "describer" else "cut the onion"


class Workspace(RuleBasedStateMachine):
    def __init__(self, owner, folder, endpoint):
        super().__init__()
        self.owner, self.folder, self.endpoint = owner, folder, endpoint
        self.pk = create_collection(f"history {next(serial)}", owner).pk
        self.ids = count()
        self.splits_were_given = False
        self.withheld = False
        self.versions = {}
        self.paid = set()

    @property
    def things(self):
        """Read afresh, as each command does."""
        return Collection.objects.get(pk=self.pk)

    @property
    def captions(self):
        return Caption.objects.filter(group__collection=self.pk)

    def sentence(self, word):
        return f"{word} ({next(self.ids)})"

    def bring(self, kind, lines, name="lines", **options):
        path = write_lines(self.folder / f"{name}.jsonl", lines)
        run_import(self.things, ImportRequest(**{kind: str(path)}, **options))

    def some_videos(self, first, size, split=None):
        videos = self.things.videos.order_by("pk")
        split = split or pick(videos, first).split
        names = list(videos.filter(split=split).values_list("video_id", flat=True))
        return list(dict.fromkeys((names * 1001)[first : first + size]))

    @initialize(shares=st.booleans(), word=words, looks=flags)
    def begin(self, shares, word, looks):
        self.import_videos(12, 0, None)
        self.build(3, shares, 0, False, None)
        self.open_campaign(2, False, None)
        self.answer(0, 3, word, None)
        self.answer(0, 6, "the", None)
        if looks:
            self.judge_by_frames("openai:a", True, 1000, None)
        score_captions(self.things)

    @rule(number=st.integers(1, 6), seed=numbers, kill=kills)
    def import_videos(self, number, seed, kill):
        """Some have no captions, and some are cut from the source of an earlier one."""
        before = dict(self.things.videos.exclude(split_origin="default").values_list("pk", "split"))
        names = [f"v{next(self.ids)}" for _ in range(number)]
        lines = [
            {
                "video_id": name,
                "source_video_id": f"s{(seed + place) % 10}",
                "captions": [
                    SENTENCES[(seed + place + n) % 4] for n in range((seed + place) % 5 % 3)
                ]
                or [SENTENCES[0]] * (place == 0),
            }
            for place, name in enumerate(names)
        ]
        with step(kill):
            self.bring("captions", lines)
        add_playable_videos(self.things, names)
        assert before.items() <= set(self.things.videos.values_list("pk", "split"))

    @rule(video=numbers, sentence=sentences, split=st.none() | splits, replace=flags, kill=kills)
    def import_again(self, video, sentence, split, replace, kill):
        self.splits_were_given |= bool(split)
        with step(kill):
            name = pick(self.things.videos, video).video_id
            line = {"video_id": name, "captions": [f"{sentence} {next(self.ids)}"], "split": split}
            self.bring("captions", [line], replace=replace)

    @rule(name=st.sampled_from(["f0", "f1"]), seed=st.integers(0, 2), replace=flags, kill=kills)
    def import_file(self, name, seed, replace, kill):
        folder = self.folder / f"{name}-{seed}"
        if not folder.exists():
            folder.mkdir()
            write_clip(folder / f"{name}.mp4", seed=seed)
        with step(kill):
            run_import(self.things, ImportRequest(videos=str(folder), replace=replace))

    @rule(first=numbers, split=st.none() | splits, replace=flags, kill=kills, undo_kill=kills)
    def import_and_undo(self, first, split, replace, kill, undo_kill):
        # What an earlier killed step left pending is no part of the comparison.
        self.things.groupings.filter(kind="imported", groups=None).delete()
        refresh_availability(self.things)
        verdicts.apply_thresholds(self.things)
        verdicts.restore_verdicts(self.things)
        before, count = state_of(self.things), self.things.imports.count()
        with step(kill):
            new = f"v{next(self.ids)}"
            names = [*self.some_videos(first, 2), new]
            captions = [{"video_id": name, "captions": ["a mistake"]} for name in names]
            group = {"caption": self.sentence("the"), "videos": names, f"key{first}": 1}
            groups = str(write_lines(self.folder / "mistake.jsonl", [group]))
            self.bring("captions", captions, new, groups=groups, split=split or "", replace=replace)
        if record := self.things.imports.filter(number__gt=count).first():
            with step(undo_kill):
                undo_import(record)
            if self.things.imports.filter(pk=record.pk, undone_at=None):
                undo_import(self.things.imports.get(pk=record.pk))
        assert state_of(self.things) == before

    @rule(record=st.none() | numbers, kill=kills)
    def undo(self, record, kill):
        """Any but the first, which would leave little to go on with."""
        with step():
            records = self.things.imports.filter(number__gt=1, undone_at=None)
            record = last_import(self.things) if record is None else pick(records, record)
            before = state_of(self.things)
            assert not plan_undo(record).obstacles
            assert state_of(self.things) == before
            with step(kill):
                if record.number > 1:
                    undo_import(record)

    @rule(caption=numbers, sentence=st.none() | sentences, kill=kills)
    def edit_or_remove_a_premise(self, caption, sentence, kill):
        with step(kill):
            caption = pick(captions_in(self.things), caption)
            if sentence:
                edit_video_caption(caption, sentence)
            else:
                remove_video_captions(self.things, [caption.pk])

    @rule(
        kind=st.sampled_from(["videos", "videos", "groups", "groupings", "releases"]),
        number=numbers,
        kill=kills,
    )
    def delete(self, kind, number, kill):
        with step(kill):
            row = pick(getattr(self.things, kind), number)
            name = getattr(row, {"videos": "video_id", "releases": "version"}.get(kind, "pk"))
            delete(select(self.things, **{kind: [name]}), self.owner)
            if kind == "videos":
                assert not [r for r in self.things.releases.all() if stored_clip(r, name)]

    @rule(kill=kills)
    def collect_garbage(self, kill):
        with step(kill):
            collect_garbage()
        assert not [r for r in self.things.releases.all() if versions.check_release(r)]
        assert len(mean_vectors(self.things.feature_sets.get())[0]) <= self.things.videos.count()
        for holders in (
            self.things.videos,
            ImportChange.objects.filter(record__collection=self.pk),
        ):
            originals = MediaFile.objects.filter(pk__in=holders.values("media"))
            assert not [one.file for one in originals if fault_of(one.file)]

    @rule(first=numbers, word=words, split=splits, kill=kills)
    def import_group(self, first, word, split, kill):
        self.splits_were_given = True
        with step(kill):
            videos = self.some_videos(first, 3)
            line = {"caption": self.sentence(word), "videos": videos, "WorkerId": 1}
            self.bring("groups", [line], split)

    @rule(first=numbers, size=st.integers(1, 6), split=splits, kill=kills)
    def set_some_splits(self, first, size, split, kill):
        request = SplitRequest.of_videos(self.some_videos(first, size), split)
        leaking = leaking_groups(self.things).keys()
        self.splits_were_given = True
        with step(kill):
            set_splits(self.things, request)
        assert leaking_groups(self.things).keys() <= leaking

    @rule(
        size=st.integers(2, 4), shares=st.booleans(), seed=numbers, redraw=st.booleans(), kill=kills
    )
    def build(self, size, shares, seed, redraw, kill):
        videos = self.things.videos
        before = set(videos.values_list("pk", "split", "split_origin"))
        last = self.things.groupings.filter(complete=True).count()
        with step(kill):
            plan = grouping.plan_groups(
                self.things.feature_sets.get(),
                GroupingSettings(size=size, seed=seed),
                shares=(2, 1, 1) if shares else None,
                redraw_splits=redraw,
            )
            grouping.save_plan(plan)
        built = self.things.groupings.filter(complete=True).count() > last
        after = set(videos.values_list("pk", "split", "split_origin"))
        assert built or before == after
        assert redraw or all(origin == "default" for _, _, origin in before - after)

    @rule(cluster=numbers, kill=kills)
    def group_a_cluster(self, cluster, kill):
        with step():
            tree = trees.ensure_tree(self.things.feature_sets.get(), 2, 0)
            with step(kill):
                trees.groups_from_cluster(pick(tree.clusters, cluster), 2)

    @rule(seed=numbers, how=st.sampled_from(["keep_splits", "redraw_splits", None]), kill=kills)
    def mine(self, seed, how, kill):
        options = MiningSettings(2, 0, 1, 1, seed=seed, **{how: True} if how else {})
        with step(kill):
            mine_collection(self.things, options)

    @rule(group=numbers, first=numbers, action=st.sampled_from(["make", "edit", "discard"]))
    def change_by_hand(self, group, first, action):
        with step():
            videos, group = self.some_videos(first, 3), pick(self.things.groups, group)
            if action == "make":
                manual_groups.create_group(self.things, videos, self.owner)
            elif action == "edit":
                manual_groups.set_members(group, videos, self.owner, version=group.version)
            else:
                manual_groups.discard_group(group, self.owner, version=group.version)

    @rule(answers=st.integers(1, 3), until_kept=st.booleans(), kill=kills)
    def open_campaign(self, answers, until_kept, kill):
        with step(kill):
            terms = {"answers_per_group": answers, "until_kept": until_kept}
            _, selection = create_campaign(self.things, self.owner, **terms)
            assert self.things.campaigns.latest("pk").tasks.count() == len(selection.ids)

    @rule(campaign=numbers, times=st.integers(1, 6), word=words, kill=kills)
    def answer(self, campaign, times, word, kill):
        worker = f"worker {next(serial)}"
        out_of_use = set(self.things.groups.filter(current=False).values_list("pk", flat=True))
        with step(kill):
            campaign = pick(self.things.campaigns, campaign)
            for _ in range(times):
                sent = answer_next(campaign, worker, text=self.sentence(word))
                assert not sent or sent.task.group_id not in out_of_use

    @rule(campaign=numbers, kill=kills)
    def find_nothing_in_common(self, campaign, kill):
        with step(kill):
            campaign = pick(self.things.campaigns, campaign)
            answer_next(campaign, f"worker {next(serial)}", "nothing_in_common")

    @rule(worker=numbers, restore=st.booleans(), kill=kills)
    def send_back_a_worker(self, worker, restore, kill):
        with step(kill):
            workers = Worker.objects.filter(assignments__campaign__collection=self.pk)
            worker = pick(workers.distinct(), worker)
            if restore:
                send_back.unblock_and_restore(self.things, worker, self.owner, "Forgiven.")
            else:
                send_back.block_and_send_back(self.things, worker, self.owner, "Careless.")
                assert not self.captions.filter(writer=worker.pseudonym, review="pending")

    @rule(kill=kills)
    def ask_again(self, kill):
        with step(kill):
            reopen_sent_back()

    @rule(group=numbers, whole=st.booleans(), kill=kills)
    def report(self, group, whole, kill):
        with step(kill):
            group = pick(self.things.groups, group)
            video = None if whole else group.members.last().video
            reports.file_report(group, Report.Kind.CONTENT, "W-1", video=video)

    @rule(report=numbers, uphold=st.booleans())
    def resolve_report(self, report, uphold):
        with step():
            report = pick(reports.open_reports(self.things), report)
            reports.resolve_report(report, self.owner, uphold=uphold)

    @rule(chosen=thresholds, score=st.booleans(), kill=kills)
    def filter(self, chosen, score, kill):
        with step(kill):
            set_thresholds(self.things, chosen, self.owner)
            if score:
                score_captions(self.things)

    @contextmanager
    def sending(self, send_test=False):
        """No request of this step shows a reported clip, or a test caption that was held back."""
        first, truth = len(self.endpoint.calls), self.truth()
        # Two videos may have one clip.
        allowed = {key for video, key in truth.clips.items() if video not in truth.reported_videos}
        tests = self.captions.filter(group__split="test", text__endswith=")")
        secrets = [] if send_test and not truth.withheld else [one.text for one in tests]
        yield
        for body in self.endpoint.calls[first:]:
            assert allowed.issuperset(pictures(body))
            assert not [text for text in secrets if text in text_of(body)]

    @rule(
        judge=st.sampled_from(["openai:a", "openai:a", "openai:b", "off"]),
        send_test=flags,
        cap=st.sampled_from([1000, 1000, 2]),
        kill=kills,
    )
    def judge_by_frames(self, judge, send_test, cap, kill):
        options = FrameJudgeOptions(frame_judge=judge, send_test=send_test, max_requests=cap)
        with self.sending(send_test), step(kill):
            choose_frame_judge(self.things, options, self.owner, silent)
            score_captions(self.things)

    @rule(limit=st.integers(1, 3), split=st.none() | splits, kill=kills)
    def draft_by_chat(self, limit, split, kill):
        """Each has a model of its own, since a cached reply would repeat an earlier text."""
        models = {"chat_model": f"openai:m{next(serial)}", "captioner": "openai:describer"}
        options = DraftOptions(**models, inputs="both", limit=limit, splits=[split] * bool(split))
        with self.sending(), step(kill):
            last = drafting_arguments(self.things, options)["last_group"]
            draft_captions(self.things, options, last)

    @rule(caption=numbers, answers=st.lists(st.sampled_from(Vote.Answer.values)), kill=kills)
    def vote(self, caption, answers, kill):
        with step(kill):
            caption = pick(self.captions, caption)
            videos = list(dict.fromkeys(caption.group.members.values_list("video", flat=True)))
            item = PlannedItem.of(caption, videos)
            study = create_study(self.things, "clean", [item], votes_per_pair=1)
            pairs = pairs_of(study).values_list("pk", flat=True)
            record_votes(f"voter {study.pk}", dict(zip(pairs, answers, strict=False)))

    @rule(study=numbers, counted=st.booleans(), kill=kills)
    def count_votes(self, study, counted, kill):
        with step(kill):
            set_counted(votes_in(pick(self.things.studies, study)), counted)

    @rule(
        caption=numbers,
        action=st.sampled_from([*reviewing.DECISIONS, "edit", "keep", "drop", "undo"]),
        word=words,
        kill=kills,
    )
    def review(self, caption, action, word, kill):
        with step(kill):
            position, caption = caption % 2, pick(self.captions, caption)
            seen = {"user": self.owner, "version": caption.group.version}
            if action == "edit":
                reviewing.edit_caption(caption, self.sentence(word), **seen)
            elif action in ("keep", "drop"):
                reviewing.keep_video(caption, position, action == "keep", **seen)
            elif action != "undo":
                reviewing.decide(caption, action, **seen)
            elif last := reviewing.last_undoable(self.things, self.owner):
                reviewing.undo(last, self.owner)

    @rule(caption=numbers, withdrawn=st.sampled_from([True, True, False]), kill=kills)
    def withdraw(self, caption, withdrawn, kill):
        with step(kill):
            set_withdrawn([pick(self.captions.exclude(writer=""), caption).pk], withdrawn)

    @rule(
        option=st.sampled_from([None, None, "unfiltered", "withhold_test", "publish_test"]),
        meanwhile=st.sampled_from([None, None, "report", "withdraw", "filter", "caption"]),
        number=numbers,
        chosen=thresholds,
        kill=kills,
    )
    def export(self, option, meanwhile, number, chosen, kill):
        beside = {
            "report": ("Writing splits", lambda: self.report(number, False, None)),
            "withdraw": ("Writing splits", lambda: self.withdraw(number, True, None)),
            "filter": ("Gathering captions", lambda: self.filter(chosen, False, 9)),
            "caption": (
                "Gathering captions",
                lambda: self.import_again(number, "cut", None, False, None),
            ),
        }
        waiting = dict([beside[meanwhile]] if meanwhile else [])
        options = versions.ReleaseOptions(features=True, **{option: True} if option else {})

        def make():
            def progress(stage, *counts):
                waiting.pop(stage, lambda: None)()

            crowd = versions.CrowdFacts()
            return versions.make_release(self.things, options, crowd, self.owner, progress)[0]

        if kill:
            with step(kill):
                make()
            self.withheld = self.things.withhold_test
        self.withheld |= option == "withhold_test"
        try:
            release = self.repairing(make)
        except UserError as refusal:
            assert str(refusal).startswith(("No caption", "history"))
            return
        self.withheld &= option != "publish_test"
        assert self.versions.setdefault(release.version, release.pk) == release.pk
        answers = Path(default_storage.path(release.answers_folder or release.folder))
        with local_release(release, clips=True) as folder:
            check_release(folder, answers, self.truth(), options.unfiltered)

    @rule(seed=st.integers(0, 2), chosen=thresholds, kill=kills)
    def export_with_clips(self, seed, chosen, kill):
        self.import_file("f0", seed, False, None)
        Collection.objects.filter(pk=self.pk).update(video_license="cc0-1.0", share_videos=True)
        self.export("videos", "report", seed, chosen, kill)

    @rule(release=numbers, seed=numbers, kill=kills)
    def certify(self, release, seed, kill):
        """A certificate stands on the sampled lines alone, and republishes nothing forbidden."""
        with step():
            sampled = pick(self.things.releases, release)
            options = CertifyOptions(pairs=3, votes_per_pair=1, seed=seed, without_clips=True)
            study = start_study(plan_certification(sampled, options), self.owner)
            record_votes("one", dict.fromkeys(pairs_of(study).values_list("pk", flat=True), "yes"))
            if kill:
                with step(kill):
                    publish_certificate(study, self.owner)
            certified = publish_certificate(study, self.owner)
            assert self.versions.setdefault(certified.version, certified.pk) == certified.pk
            assert not versions.check_release(certified)
            truth = self.truth()
            with local_release(sampled) as old, local_release(certified) as new:
                for name in (*(f"{split}.jsonl" for split in SPLITS), "video_captions.jsonl"):
                    text = (new / name).read_text()
                    assert text == (old / name).read_text()
                    ids = set(re.findall(r'"video_id":"(\w+)"', text))
                    assert ids <= truth.sources.keys() - truth.reported_videos
                assert not (truth.withheld and '"caption"' in (new / "test.jsonl").read_text())

    @rule(chosen=thresholds, kill=st.integers(4, 12))
    def export_after_a_killed_filter(self, chosen, kill):
        self.filter(chosen, False, kill)
        self.export(None, None, 0, chosen, None)

    def repairing(self, make):
        """Only what was imported can contradict earlier work, and a repair always ends that."""
        try:
            return make()
        except UserError as refusal:
            if "--repair" not in str(refusal):
                raise
        assert self.splits_were_given
        repair_leaks(self.things, self.owner)
        return make()

    def truth(self):
        def texts(*conditions):
            return set(self.captions.filter(*conditions).values_list("text", flat=True))

        sources = dict(self.things.videos.values_list("video_id", "source_video_id"))
        premises = {video: [] for video in sources}
        for own in VideoCaption.objects.filter(video__collection=self.pk).select_related("video"):
            premises[own.video.video_id].append(own.text)
        standing = reports_in(self.things).exclude(state="dismissed")
        return Truth(
            premises=premises,
            sources={video: source or video for video, source in sources.items()},
            captions=self.captions.count(),
            refused=texts(Q(review__in=["rejected", "sent_back"]) | Q(withdrawn=True)),
            accepted=texts(Q(review="accepted")),
            reported_videos=set(
                standing.exclude(video=None).values_list("video__video_id", flat=True)
            ),
            reported_captions=texts(Q(group__in=standing.filter(video=None).values("group"))),
            imported=texts(Q(group__grouping__kind="imported")),
            drafts=texts(~Q(captioner="")),
            clips=dict(self.things.videos.values_list("video_id", "clip__key")),
            frame_judge=self.things.frame_judge,
            withheld=self.withheld,
            votes=list(
                Vote.objects.filter(pair__video__collection=self.pk, counted=True).values_list(
                    "pair__item__text", "pair__video__video_id", "voter", "answer"
                )
            ),
        )

    @invariant()
    def groups_made_here_are_in_their_videos_split_and_have_no_twin(self):
        ours = self.things.groups.filter(current=True).exclude(grouping__kind="imported")
        assert not Member.objects.filter(group__in=ours).exclude(video__split=F("group__split"))
        sets = list(ours.exclude(grouping__kind="mined").values_list("set_key", flat=True))
        assert len(sets) == len(set(sets))

    @invariant()
    def each_place_that_is_taken_has_its_answer_or_reservation(self):
        answered = Q(assignments__outcome__in=Assignment.ANSWERS, assignments__extra=False)
        places = Count("assignments", filter=answered | Q(assignments__state="reserved"))
        tasks = Task.objects.filter(campaign__collection=self.pk).annotate(places=places)
        assert not tasks.exclude(taken=F("places"))

    @invariant()
    def no_answer_and_no_caption_of_a_worker_is_ever_lost(self):
        answers = Assignment.objects.filter(campaign__collection=self.pk, state="submitted")
        paid = set(answers.values_list("pk", "caption", "text"))
        assert self.paid <= paid
        self.paid = paid

    def teardown(self):
        if self.things.videos.exists():
            self.export(None, None, 0, {}, None)


@pytest.mark.slow
def test_every_release_is_true(
    transactional_db, owner, word_judge, tmp_path, endpoint, monkeypatch
):
    # Most of these clips have no file.
    monkeypatch.setattr(Frames, "jpegs", lambda frames: [frames.clip.content().encode()])
    endpoint.answer = chat_answer
    histories = int(os.environ.get("GROUPCAP_TEST_HISTORIES", "12"))
    run_state_machine_as_test(
        lambda: Workspace(owner, tmp_path, endpoint),
        settings=settings(
            max_examples=histories, stateful_step_count=30, suppress_health_check=list(HealthCheck)
        ),
    )
