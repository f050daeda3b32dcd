import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("curation", "0024_release_reports"), ("modeling", "0007_replies_to_curation")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="ChatReply",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("key", models.CharField(max_length=64)),
                        ("reply", models.JSONField()),
                        ("videos", models.JSONField()),
                        ("job", models.BigIntegerField(null=True)),
                        (
                            "collection",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="curation.collection",
                            ),
                        ),
                    ],
                    options={
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("collection", "key"), name="one_reply_a_request"
                            )
                        ],
                    },
                ),
            ]
        ),
        migrations.AddField(
            "caption", "from_frames", models.JSONField(db_default=[], default=list)
        ),
        migrations.AddField(
            "collection", "frame_judge", models.CharField(blank=True, db_default="", max_length=500)
        ),
        migrations.AddField(
            "collection",
            "frame_judge_frames",
            models.PositiveSmallIntegerField(blank=True, null=True),
        ),
    ]
