from django.db import migrations


class Migration(migrations.Migration):
    """The table keeps its rows. Curation's next migration takes it over."""

    dependencies = [("modeling", "0006_chat_replies")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable("ChatReply", "curation_chatreply")],
            state_operations=[migrations.DeleteModel("ChatReply")],
        )
    ]
