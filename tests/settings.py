"""The real settings, on a scratch folder, so that no test can touch a user's data."""

import os
import tempfile

_scratch = tempfile.TemporaryDirectory(prefix="skyglean-tests-")
os.environ["SKYGLEAN_HOME"] = _scratch.name
os.environ.pop("SKYGLEAN_DATABASE_URL", None)
os.environ["SKYGLEAN_BROKER_URL"] = "memory://"

from skyglean.webapp.settings import *  # noqa: E402, F403

del os.environ["SKYGLEAN_BROKER_URL"]  # Servers that tests start use the embedded broker.
