from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_workers_note_the_broker"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="baseline",
            field=models.JSONField(null=True),
        ),
    ]
