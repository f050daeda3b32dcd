from django.conf import settings
from django.db import models

from curation.models.captions import Caption
from curation.models.collections import Collection
from curation.models.groups import Group
from curation.models.videos import Video


class Decision(models.Model):
    """Who did what, when and why. An undo is one more row."""

    class Action(models.TextChoices):
        ACCEPT = "accept", "Accepted"
        REJECT = "reject", "Rejected"
        SEND_BACK = "send_back", "Sent back"
        EDIT = "edit", "Edited"
        DROP_VIDEO = "drop_video", "Dropped a video"
        RESTORE_VIDEO = "restore_video", "Restored a video"
        UNDO = "undo", "Undid"
        FILTER = "filter", "Set the filter"
        MEMBERS = "members", "Changed the members"
        DISMISS_REPORT = "dismiss_report", "Dismissed a report"
        UPHOLD_REPORT = "uphold_report", "Upheld a report"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="decisions")
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="decisions")
    caption = models.ForeignKey(Caption, models.CASCADE, null=True, related_name="decisions")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    action = models.CharField(max_length=20, choices=Action)
    # What was done, in words: the video's id, or the old and the new text.
    summary = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    # The caption's review, revision and overrides beforehand, which an undo puts back.
    before = models.JSONField(null=True)
    # Shared by the decisions of one bulk action, which are undone together.
    batch = models.CharField(max_length=32, blank=True, db_index=True)
    undone = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.get_action_display()


class Report(models.Model):
    """A worker's word that something is wrong with a group or with one of its videos."""

    class Kind(models.TextChoices):
        CONTENT = "content", "Reported content"
        PLAYBACK = "playback", "Would not play"

    class State(models.TextChoices):
        OPEN = "open"
        DISMISSED = "dismissed"
        UPHELD = "upheld"

    # Null for a video that was shown alone.
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="reports")
    video = models.ForeignKey(Video, models.CASCADE, null=True, related_name="reports")
    kind = models.CharField(max_length=10, choices=Kind)
    reporter = models.CharField(max_length=20)
    comment = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def collection(self) -> Collection:
        subject = self.group or self.video
        assert subject is not None
        return subject.collection
