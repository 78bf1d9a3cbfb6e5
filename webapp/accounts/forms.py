from datetime import timedelta
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.utils import timezone

from skyglean.webapp.accounts.models import PasswordGuess

MAX_GUESSES = 10
GUESS_WINDOW = timedelta(minutes=15)


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        username = self.cleaned_data.get("username", "")[:150]  # No name is longer.
        PasswordGuess.objects.filter(created_at__lt=timezone.now() - GUESS_WINDOW).delete()
        # Counted before the password is checked, so that guesses made together count too.
        guess = PasswordGuess.objects.create(username=username)
        guesses = PasswordGuess.objects.filter(username=username)
        if guesses.count() > MAX_GUESSES:
            guess.delete()
            raise forms.ValidationError("Too many wrong passwords. Try again in 15 minutes.")
        cleaned = super().clean()
        if self.user_cache:
            guesses.delete()
        return cleaned


def password_form(user: User, data: Any) -> "SetPasswordForm[User]":
    """Whoever runs the server signs in by link, and so may have no old password to give."""
    return (PasswordChangeForm if user.has_usable_password() else SetPasswordForm)(user, data)
