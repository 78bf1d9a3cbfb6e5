from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="shards",
            field=models.PositiveIntegerField(null=True),
        ),
    ]
