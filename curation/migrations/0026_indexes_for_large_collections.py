from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("curation", "0025_frame_judge"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="videocaption",
            index=models.Index(
                condition=models.Q(("source", "model")), fields=["video"], name="machine_captions"
            ),
        ),
        migrations.RemoveIndex(model_name="group", name="curation_gr_collect_f6ec2e_idx"),
        migrations.AddIndex(
            model_name="group",
            index=models.Index(
                fields=["collection", "-doubt", "id", "current"], name="review_queue"
            ),
        ),
    ]
