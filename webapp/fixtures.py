"""The settings that ship in `fixtures/`."""

import functools
import tomllib
from typing import Any

from django.conf import settings


@functools.cache
def fixture(name: str) -> dict[str, Any]:
    return tomllib.loads((settings.ROOT / "fixtures" / f"{name}.toml").read_text("utf-8"))
