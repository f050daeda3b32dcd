"""What the routes for runs take and give."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from curation.api.base import JobSerializer
from curation.api.options import OptionsSerializer, confirmation_field
from modeling.core.results.tables import FORMATS
from modeling.models import Result, Run
from modeling.services.runs.blind import CHOICES
from modeling.services.runs.leaderboard import TABLES
from modeling.services.runs.lifecycle import RunOptions, UploadOptions


def _release_field() -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, min_value=1, max_value=2**62, help_text="Its id. The latest by default."
    )


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class RunResultSerializer(serializers.ModelSerializer):
    split = serializers.CharField()
    ceilings = serializers.DictField(
        child=serializers.FloatField(),
        help_text="What perfect predictions get, for each metric that short references cap.",
    )

    class Meta:
        model = Result
        fields: tuple[str, ...] = (
            "split", "scores", "intervals", "ceilings", "undefined", "coverage", "signature",
        )  # fmt: skip


class RunSerializer(serializers.ModelSerializer):
    release_version = serializers.IntegerField(source="release.version")
    job = JobSerializer()
    entailment_job = JobSerializer(allow_null=True)
    results = RunResultSerializer(many=True)
    created_by = serializers.CharField(source="created_by.username", allow_null=True)

    class Meta:
        model = Run
        fields: tuple[str, ...] = (
            "id", "name", "release", "release_version", "model", "preset", "seed", "inputs",
            "state", "job", "entailment_job", "results", "notes", "created_by", "created_at",
        )  # fmt: skip


class RunDetailSerializer(RunSerializer):
    class Meta(RunSerializer.Meta):
        fields = (*RunSerializer.Meta.fields, "config", "curves", "summary")


class RunStartSerializer(OptionsSerializer):
    declaration = RunOptions
    release = _release_field()
    model = serializers.CharField(
        max_length=200, help_text="A name that run-models/ lists, openai:NAME or hf:NAME."
    )
    confirm_endpoint = confirmation_field()
    settings = serializers.DictField(default=dict, help_text='Such as {"seed": 1, "epochs": 5}.')


class RunUploadSerializer(OptionsSerializer):
    declaration = UploadOptions
    release = _release_field()
    split = serializers.CharField(max_length=5, help_text="val or test")
    file = serializers.FileField(help_text="One caption per line, or COCO result JSON.")


class RunModelSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    description = serializers.CharField()
    needs = _texts()
    trains = serializers.BooleanField()
    settings = serializers.DictField(child=serializers.CharField(), help_text="What each means.")
    presets = serializers.DictField(child=serializers.DictField())


class RunAnswerSerializer(serializers.Serializer):
    caption = serializers.CharField()
    intermediate = serializers.DictField(
        child=serializers.CharField(), help_text="A cascade's caption of each video that it read."
    )
    reply = serializers.CharField(allow_null=True, help_text="A chat model's raw reply.")
    outcome = serializers.CharField(
        allow_null=True,
        help_text="Of that reply: answered, refused, empty, cut, failed or not sent.",
    )
    values = serializers.DictField(
        child=serializers.FloatField(allow_null=True),
        allow_null=True,
        help_text="The group's scores. Null where the answers are withheld from you.",
    )


class RunGroupSerializer(serializers.Serializer):
    position = serializers.IntegerField()
    image_id = serializers.CharField()
    videos = _texts()
    reference_videos = _texts()
    scored = serializers.BooleanField(help_text="False where the group's videos are missing.")
    references = _texts(allow_null=True, help_text="Null where they are withheld from you.")
    answers = RunAnswerSerializer(many=True, help_text="One for each run in the address.")


class LeaderboardQuerySerializer(serializers.Serializer):
    release = _release_field()
    split = serializers.CharField(default="", help_text="val or test")
    sort = serializers.CharField(
        default="", help_text='A metric, best first, or name. A leading "-" turns it round.'
    )


class ResultsTableQuerySerializer(LeaderboardQuerySerializer):
    table = serializers.ChoiceField(list(TABLES), default="scores")
    type = serializers.ChoiceField(["json", *FORMATS], default="json")


class ResultsTableSerializer(serializers.Serializer):
    title = serializers.CharField()
    header = _texts()
    rows = serializers.ListField(child=_texts(), help_text="The cells as a reader sees them.")
    records = serializers.ListField(
        child=serializers.DictField(), help_text="The same rows, with every number unrounded."
    )
    note = serializers.CharField()


class LeaderboardRowSerializer(RunResultSerializer):
    name = serializers.CharField(source="run.name")
    model = serializers.CharField(source="run.model")
    seed = serializers.IntegerField(source="run.seed", allow_null=True)
    inputs = serializers.CharField(source="run.inputs")

    class Meta(RunResultSerializer.Meta):
        fields: tuple[str, ...] = (
            "run",
            "name",
            "model",
            "seed",
            "inputs",
            *RunResultSerializer.Meta.fields,
        )


class HumanScoreSerializer(serializers.Serializer):
    score = serializers.FloatField(help_text="The percentage of sampled pairs found true.")
    interval = serializers.ListField(child=serializers.FloatField())
    study = serializers.IntegerField()
    pairs = serializers.IntegerField(source="finding.pairs")
    undecided = serializers.IntegerField(source="finding.undecided")
    waiting = serializers.IntegerField(source="finding.waiting", help_text="For lack of votes.")
    alpha = serializers.FloatField(source="finding.alpha", allow_null=True)


class RankedRowSerializer(LeaderboardRowSerializer):
    human = serializers.SerializerMethodField()

    class Meta(LeaderboardRowSerializer.Meta):
        fields = (*LeaderboardRowSerializer.Meta.fields, "human")

    @extend_schema_field(HumanScoreSerializer(allow_null=True))
    def get_human(self, result: Result) -> dict[str, Any] | None:
        human = self.context["human"].get(result.run_id)
        return HumanScoreSerializer(human).data if human else None


class PairedDifferenceSerializer(serializers.Serializer):
    difference = serializers.FloatField(help_text="The first run's score minus the second's.")
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    p_value = serializers.FloatField(allow_null=True)


class BlindTallySerializer(serializers.Serializer):
    first = serializers.IntegerField()
    second = serializers.IntegerField()
    ties = serializers.IntegerField()
    people = serializers.IntegerField()
    groups_first = serializers.IntegerField()
    groups_second = serializers.IntegerField()
    groups_tied = serializers.IntegerField()
    p_value = serializers.FloatField(allow_null=True, help_text="The sign test, over groups.")


class RunComparisonSerializer(serializers.Serializer):
    first = LeaderboardRowSerializer()
    second = LeaderboardRowSerializer()
    paired_test = serializers.DictField(child=PairedDifferenceSerializer())
    preferences = BlindTallySerializer()


class BlindQuestionSerializer(serializers.Serializer):
    position = serializers.IntegerField()
    videos = _texts()
    reference_videos = _texts()
    left = serializers.CharField()
    right = serializers.CharField()
    video_captions = serializers.DictField(
        child=_texts(), help_text="For each video without a clip, some captions of its own."
    )


class BlindStateSerializer(serializers.Serializer):
    judged = serializers.IntegerField()
    total = serializers.IntegerField(help_text="Groups to judge: their two captions differ.")
    unseen = serializers.IntegerField(
        help_text="Groups left out because their videos have neither a clip nor a caption."
    )
    question = BlindQuestionSerializer(source="next_question", allow_null=True)


class BlindChoiceSerializer(serializers.Serializer):
    position = serializers.IntegerField()
    choice = serializers.ChoiceField(list(CHOICES))
