"""The real settings, on a scratch folder and database, so that no test can touch a user's data."""

import os
import tempfile

from tests import servers

_scratch = tempfile.TemporaryDirectory(prefix="skyglean-tests-")
for _name in [name for name in os.environ if name.startswith("SKYGLEAN_")]:
    del os.environ[_name]
os.environ["SKYGLEAN_HOME"] = _scratch.name
if servers.IS_WANTED_THROUGHOUT:
    os.environ.update(servers.cluster_settings())

from skyglean.webapp.settings import *  # noqa: E402, F403
