"""Store the reports of releases."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("curation", "0023_removed_clips"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReleaseReport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("options", models.JSONField()),
                ("files", models.JSONField()),
                ("samples", models.JSONField()),
                ("counts_test", models.BooleanField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "release",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="curation.release",
                    ),
                ),
            ],
        ),
    ]
