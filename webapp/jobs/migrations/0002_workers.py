from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("queue", models.CharField(max_length=20)),
                ("alive_at", models.DateTimeField(auto_now=True)),
            ],
        ),
    ]
