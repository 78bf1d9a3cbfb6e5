"""The folder that holds everything skyglean stores."""

import os
import secrets
from pathlib import Path

import platformdirs
import psutil
from filelock import FileLock

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "afs", "lustre", "gpfs", "beegfs", "ceph", "fuse.")


def open_home() -> Path:
    named = os.environ.get("SKYGLEAN_HOME") or platformdirs.user_data_dir("skyglean")
    home = Path(named).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def secret_key(home: Path) -> str:
    """Read the key that signs sessions, making it on first use."""
    path = home / "secret-key"
    with FileLock(home / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def private_file(path: Path) -> Path:
    """Make sure that a file exists and, if it is new, that only its owner can read it."""
    if not path.exists():
        path.touch(mode=0o600)
    return path


def journal_mode(path: Path) -> str:
    """SQLite's write-ahead log needs shared memory, which a network file system cannot give."""
    mounts = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    innermost = max(mounts, key=lambda mount: len(mount.mountpoint), default=None)
    return "DELETE" if innermost and innermost.fstype.startswith(_NETWORK_FILE_SYSTEMS) else "WAL"
