from django.contrib.auth.models import User
from django.db import models


class Token(models.Model):
    """A secret that stands for a user. Only its digest is kept."""

    class Purpose(models.TextChoices):
        SERVER = "server"  # In the link that `skyglean serve` prints. Good until the next start.
        BROWSER = "browser"  # In the link that it opens. Good once.
        RESET = "reset"  # Lets its holder choose a new password, once.
        API = "api"

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    purpose = models.CharField(max_length=10, choices=Purpose)
    name = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name or self.purpose


class PasswordGuess(models.Model):
    """A recent attempt to sign in with a password, kept to limit how many can be made."""

    username = models.CharField(max_length=150, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.username
