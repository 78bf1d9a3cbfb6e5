"""Primary keys that appear in addresses."""

import secrets


def new_key() -> str:
    """Random, so that what a browser cached from one data folder never stands in for another's."""
    return secrets.token_hex(6)
