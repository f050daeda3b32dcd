from django.db import models

from curation.models.collections import Collection


class Split(models.TextChoices):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"


class Source(models.TextChoices):
    """Who wrote a caption."""

    IMPORTED = "imported"
    CROWD = "crowd"
    MINED = "mined"
    MODEL = "model"


class MediaFile(models.Model):
    """A video file as it arrived, stored once for all collections."""

    sha256 = models.CharField(max_length=64, unique=True)
    file = models.CharField(max_length=200)
    duration = models.FloatField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    codec = models.CharField(max_length=50)
    has_audio = models.BooleanField()
    browser_playable = models.BooleanField()
    truncated = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["file"], name="media_by_file")]

    def __str__(self) -> str:
        return self.file


class Clip(models.Model):
    """A file, or a stretch of one, made ready to show."""

    # A hash of the file's content and the times.
    key = models.CharField(max_length=64, unique=True)
    media = models.ForeignKey(MediaFile, models.PROTECT, related_name="clips")
    start = models.FloatField(null=True)
    end = models.FloatField(null=True)
    duration = models.FloatField()
    playable_file = models.CharField(max_length=200)
    poster_file = models.CharField(max_length=200)
    blank = models.BooleanField()
    fingerprint = models.TextField()
    # Its playable file was chosen under earlier limits. A job checks it, and may replace it.
    outdated = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=models.Q(blank=True), name="blank_clips"),
            models.Index(fields=["id"], condition=models.Q(outdated=True), name="outdated_clips"),
            models.Index(fields=["playable_file"], name="clips_by_copy"),
            models.Index(fields=["poster_file"], name="clips_by_poster"),
        ]

    def __str__(self) -> str:
        return self.playable_file


class ReplacedFile(models.Model):
    """A copy or poster that another has replaced. It is kept while open pages may still name it."""

    name = models.CharField(max_length=200, unique=True)
    replaced_at = models.DateTimeField()
    # Whose it was, so that it goes with that clip.
    clip = models.ForeignKey(Clip, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name


class Video(models.Model):
    """Media, captions and features are each optional, and may arrive in any order."""

    class SplitOrigin(models.TextChoices):
        DEFAULT = "default"
        GIVEN = "given"
        ASSIGNED = "assigned"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="videos")
    video_id = models.CharField(max_length=255)
    split = models.CharField(max_length=5, choices=Split, default=Split.TRAIN)
    split_origin = models.CharField(max_length=10, choices=SplitOrigin, default=SplitOrigin.DEFAULT)

    source_video_id = models.CharField(max_length=255, blank=True)
    start = models.FloatField(null=True)
    end = models.FloatField(null=True)
    source_duration = models.FloatField(null=True)
    url = models.TextField(blank=True)
    # The file that carries this video's own id. A clip cut from another's file has none.
    media = models.ForeignKey(MediaFile, models.PROTECT, null=True, related_name="videos")
    clip = models.ForeignKey(Clip, models.PROTECT, null=True, related_name="videos")
    media_error = models.TextField(blank=True)
    # A long file that is here only to be cut. It is not listed, grouped or released.
    is_source = models.BooleanField(default=False)
    copy_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="copies")

    caption_count = models.PositiveIntegerField(default=0)
    # Names the premises that a score was computed from.
    captions_hash = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "video_id"], name="one_video_an_id")
        ]
        # Counts and searches read this alone, in the order of the rows that they join.
        indexes = [
            models.Index(fields=["collection", "id", "is_source", "video_id"], name="listed_videos")
        ]

    def __str__(self) -> str:
        return self.video_id


class VideoCaption(models.Model):
    """A sentence about one video: a premise for entailment."""

    video = models.ForeignKey(Video, models.CASCADE, related_name="captions")
    text = models.TextField()
    source = models.CharField(max_length=10, choices=Source, default=Source.IMPORTED)
    # The signature of the captioner that wrote it here. Blank for all others, imported ones too.
    captioner = models.CharField(max_length=250, blank=True, db_default="")
    # The id of the import whose undoing removes it. It is no foreign key, to spare an index.
    added_by = models.BigIntegerField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(
                fields=["video"], condition=models.Q(source="model"), name="machine_captions"
            )
        ]

    def __str__(self) -> str:
        return self.text


class VideoWords(models.Model):
    """The distinct words of a video's captions. Search reads these: one short row a video.

    A migration gives it a full-text index. On SQLite that rests on triggers, which a migration
    that rebuilds this table must make again.
    """

    video = models.OneToOneField(Video, models.CASCADE, primary_key=True, related_name="words")
    line = models.TextField()

    def __str__(self) -> str:
        return self.line
