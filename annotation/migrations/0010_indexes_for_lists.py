from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0009_verification"),
        ("curation", "0027_indexes_for_lists"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["campaign", "quota", "target"], name="task_quotas"),
        ),
    ]
