"""The real settings, on a scratch folder, so that no test can touch a user's data."""

import os
import tempfile

_scratch = tempfile.TemporaryDirectory(prefix="skyglean-tests-")
os.environ["SKYGLEAN_HOME"] = _scratch.name

from skyglean.webapp.settings import *  # noqa: E402, F403
