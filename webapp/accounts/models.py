from django.contrib.auth.models import User
from django.db import models


class SignInToken(models.Model):
    """The secret in a sign-in link. Only its digest is kept."""

    digest = models.CharField(max_length=64, primary_key=True)
    user = models.ForeignKey(User, models.CASCADE)
    single_use = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Sign-in token of {self.user}"
