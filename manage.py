#!/usr/bin/env python
"""Django's commands, for the data folder in SKYGLEAN_HOME."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "skyglean.webapp.settings")
    execute_from_command_line()
