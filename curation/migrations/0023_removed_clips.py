from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("curation", "0022_card_fields"),
    ]

    operations = [
        migrations.AddField(
            model_name="release",
            name="removed_clips",
            field=models.JSONField(default=list),
        ),
    ]
