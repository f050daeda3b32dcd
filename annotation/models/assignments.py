from django.db import models
from django.db.models import F, Q

from annotation.models.campaigns import Campaign, Instructions
from annotation.models.workers import Worker
from curation.models import Caption, Group, Pair, StudyItem, Video, VideoCaption, Vote


class Task(models.Model):
    """One group, one video or one caption of a study, in one campaign, with its places."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="tasks", db_index=False)
    group = models.ForeignKey(Group, models.PROTECT, null=True, related_name="tasks")
    video = models.ForeignKey(Video, models.PROTECT, null=True, related_name="tasks")
    item = models.ForeignKey(StudyItem, models.SET_NULL, null=True, related_name="tasks")
    # With an item, the ids of videos that its caption is very probably false of.
    decoys = models.JSONField(null=True)
    position = models.PositiveIntegerField()
    # The answers that the campaign set out to get, or the kept captions where it counts those.
    target = models.PositiveIntegerField()
    # Its places, which `quotas` works out from the target and the answers.
    quota = models.PositiveIntegerField()
    # Places that are reserved or answered. Only conditional updates change it.
    taken = models.PositiveIntegerField(default=0)
    # Whose browser is loading it ahead. That reserves nothing: others just take it last.
    ahead_for = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="+")
    ahead_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "group"], name="one_task_a_group"),
            models.UniqueConstraint(fields=["campaign", "video"], name="one_task_a_video"),
            models.UniqueConstraint(fields=["campaign", "item"], name="one_task_an_item"),
            # It has neither once its video is deleted. It then stays for its answers.
            models.CheckConstraint(
                condition=Q(group__isnull=True) | Q(video__isnull=True),
                name="a_group_or_a_video",
            ),
            models.CheckConstraint(condition=Q(taken__lte=F("quota")), name="within_quota"),
        ]
        indexes = [
            models.Index(
                fields=["campaign", "position"],
                condition=Q(taken__lt=F("quota")),
                name="tasks_with_room",
            ),
            # A campaign's totals read this alone.
            models.Index(fields=["campaign", "quota", "target"], name="task_quotas"),
        ]

    def __str__(self) -> str:
        return f"Task {self.pk}"


class Assignment(models.Model):
    """Who was shown which group under which instructions, and what they answered."""

    class State(models.TextChoices):
        RESERVED = "reserved"
        EXPIRED = "expired"
        SUBMITTED = "submitted"

    class Outcome(models.TextChoices):
        CAPTION = "caption"
        VOTES = "votes"
        NOTHING_IN_COMMON = "nothing_in_common"
        WILL_NOT_PLAY = "will_not_play"
        REPORTED = "reported"

    class Purpose(models.TextChoices):
        """Only real work has a task. A check is paid like it; practice is not."""

        REAL = "real"
        CHECK = "check"
        PRACTICE = "practice"

    # In real work these fill a place. The others give it back, since an answer is still lacking.
    ANSWERS = (Outcome.CAPTION, Outcome.VOTES, Outcome.NOTHING_IN_COMMON)

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="assignments")
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.REAL)
    task = models.ForeignKey(
        Task, models.PROTECT, null=True, related_name="assignments", db_index=False
    )
    # What a check or practice showed. Practice on the instructions' example has none.
    known_group = models.ForeignKey(Group, models.PROTECT, null=True, related_name="+")
    # The caption that a check or practice of a verification showed.
    shown_caption = models.TextField(blank=True, db_default="")
    # The grade of a check or practice answer, or of the decoys among real work.
    passed = models.BooleanField(null=True)
    feedback = models.TextField(blank=True)
    worker = models.ForeignKey(Worker, models.PROTECT, related_name="assignments")
    instructions = models.ForeignKey(Instructions, models.PROTECT)
    state = models.CharField(max_length=10, choices=State, default=State.RESERVED)
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    text = models.TextField(blank=True)
    # With votes. Null where the caption was true of no clip.
    could_be_more_specific = models.BooleanField(null=True)
    caption = models.OneToOneField(Caption, models.PROTECT, null=True, related_name="assignment")
    video_caption = models.OneToOneField(
        VideoCaption, models.SET_NULL, null=True, related_name="assignment"
    )
    # The fields of `annotation.core.signals.Signals` that the page recorded.
    signals = models.JSONField(default=dict)
    # Each is {"code", "reason"}, for a person to read.
    flags = models.JSONField(default=list)
    # The page's count of the time taken, capped by the server's.
    seconds = models.FloatField(null=True)
    # The text that got the first hint, and each hint as {"code", "message", "draft"}.
    first_draft = models.TextField(blank=True)
    hints_shown = models.JSONField(default=list)
    # The latest draft that went to the scorer, and how many have.
    scored_draft = models.TextField(blank=True)
    drafts_scored = models.PositiveSmallIntegerField(default=0)
    # It came after its reservation had expired and its place had gone. It is kept all the same.
    # An answer that was withdrawn fills no place either.
    extra = models.BooleanField(default=False)
    # When its worker was blocked and all their answers were sent back.
    sent_back_at = models.DateTimeField(null=True)
    reserved_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "worker"], name="one_answer_a_worker"),
            models.UniqueConstraint(
                fields=["campaign", "worker"],
                condition=Q(state="reserved"),
                name="one_reservation_a_worker",
            ),
        ]
        indexes = [
            models.Index(fields=["expires_at"], condition=Q(state="reserved"), name="reservations"),
            models.Index(fields=["campaign", "state", "submitted_at", "id"], name="recent_answers"),
            models.Index(fields=["campaign", "outcome", "extra", "worker"], name="answer_counts"),
            models.Index(
                fields=["campaign"],
                condition=Q(sent_back_at__isnull=False),
                name="sent_back_answers",
            ),
            models.Index(
                fields=["worker", "campaign", "state", "submitted_at"], name="own_answers"
            ),
            models.Index(
                fields=["known_group", "worker", "state"],
                condition=Q(known_group__isnull=False),
                name="own_exercises",
            ),
        ]

    def __str__(self) -> str:
        return f"Assignment {self.pk}"

    @property
    def shown_group_id(self) -> int | None:
        return self.task.group_id if self.task else self.known_group_id

    @property
    def shown_video_id(self) -> int | None:
        return self.task.video_id if self.task else None

    @property
    def shown_item_id(self) -> int | None:
        return self.task.item_id if self.task else None

    @property
    def caption_to_verify(self) -> str:
        return self.task.item.text if self.task and self.task.item else self.shown_caption

    @property
    def votes_in_words(self) -> str:
        """Such as "Yes, no, cannot tell", in the order of the page's clips."""
        answers = [clip.get_answer_display() for clip in self.clips.all() if clip.answer]
        return ", ".join(answers).capitalize()


class ShownClip(models.Model):
    """A clip on a worker's screen in a verification, and what they said of it."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="clips", db_index=False)
    position = models.PositiveSmallIntegerField()
    video = models.ForeignKey(Video, models.SET_NULL, null=True, related_name="+")
    pair = models.ForeignKey(Pair, models.SET_NULL, null=True, related_name="+")
    # Whether the caption is true of it, where that is known. False is a decoy. These have no pair.
    expected = models.BooleanField(null=True)
    # It was reported or deleted before the answer came, and is no longer shown.
    removed = models.BooleanField(default=False)
    answer = models.CharField(max_length=6, choices=Vote.Answer, blank=True)
    vote = models.OneToOneField(Vote, models.SET_NULL, null=True, related_name="shown")

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["assignment", "position"], name="one_clip_a_position")
        ]

    def __str__(self) -> str:
        return f"Clip {self.position} of assignment {self.assignment_id}"


class Participation(models.Model):
    """A worker's consent to one campaign. Nothing is handed out without it."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="participations")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="participations")
    consented_at = models.DateTimeField()
    # The version whose consent text the worker agreed to, and the latest that they have read.
    consented_to = models.ForeignKey(Instructions, models.PROTECT, related_name="+")
    instructions = models.ForeignKey(Instructions, models.PROTECT, null=True, related_name="+")
    practice_done = models.BooleanField(default=False)
    # Real answers and checks. It is kept here, as every turn shows it.
    answers = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "worker"], name="one_consent_a_worker")
        ]

    def __str__(self) -> str:
        return f"Participation {self.pk}"
