from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("curation", "0026_indexes_for_large_collections"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="group",
            name="curation_gr_collect_3afd51_idx",
        ),
        migrations.RemoveIndex(
            model_name="group",
            name="review_queue",
        ),
        migrations.AddIndex(
            model_name="caption",
            index=models.Index(
                fields=["review", "group", "verdict", "source"], name="listed_captions"
            ),
        ),
        migrations.AddIndex(
            model_name="clip",
            index=models.Index(fields=["playable_file"], name="clips_by_copy"),
        ),
        migrations.AddIndex(
            model_name="clip",
            index=models.Index(fields=["poster_file"], name="clips_by_poster"),
        ),
        migrations.AddIndex(
            model_name="group",
            index=models.Index(fields=["collection", "id", "current"], name="listed_groups"),
        ),
        migrations.AddIndex(
            model_name="group",
            index=models.Index(
                fields=[
                    "collection",
                    "-doubt",
                    "id",
                    "current",
                    "state",
                    "split",
                    "ready",
                    "held",
                    "grouping",
                    "size",
                    "similarity",
                    "abstractness",
                    "ter",
                    "fit",
                    "specificity",
                ],
                name="review_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="mediafile",
            index=models.Index(fields=["file"], name="media_by_file"),
        ),
    ]
