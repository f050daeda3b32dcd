from typing import Any

from django.db import migrations, models
from django.db.models.functions import Coalesce


def count_answers(apps: Any, schema_editor: Any) -> None:
    answers = apps.get_model("annotation", "Assignment").objects.filter(
        campaign=models.OuterRef("campaign"),
        worker=models.OuterRef("worker"),
        outcome__in=("caption", "nothing_in_common"),
        purpose__in=("real", "check"),
    )
    count = answers.values("worker").annotate(count=models.Count("*")).values("count")
    participations = apps.get_model("annotation", "Participation").objects
    participations.using(schema_editor.connection.alias).update(answers=Coalesce(count, 0))


class Migration(migrations.Migration):
    dependencies = [("annotation", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="participation",
            name="answers",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                fields=["worker", "campaign", "state", "submitted_at"], name="own_answers"
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("known_group__isnull", False)),
                fields=["known_group", "worker", "state"],
                name="own_exercises",
            ),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(fields=["worker", "entered_at", "id"], name="own_visits"),
        ),
        migrations.RunPython(count_answers, migrations.RunPython.noop),
    ]
