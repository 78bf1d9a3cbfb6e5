import stat
from types import SimpleNamespace

import psutil
import pytest
from django.core.management import call_command

from skyglean.webapp import home as data_folder


def test_migrations_match_the_models(capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes" in capsys.readouterr().out


def test_secret_key_is_made_once_and_kept_private(home, tmp_path):
    assert data_folder.secret_key(home) == data_folder.secret_key(home)
    assert data_folder.secret_key(home) != data_folder.secret_key(tmp_path)
    assert stat.S_IMODE((home / "secret-key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("kind", "mode"), [("ext4", "WAL"), ("nfs4", "DELETE"), ("lustre", "DELETE")]
)
def test_network_file_system_gets_the_rollback_journal(home, monkeypatch, kind, mode):
    mounts = [
        SimpleNamespace(mountpoint="/", fstype="xfs"),
        SimpleNamespace(mountpoint=str(home.parent), fstype=kind),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert data_folder.journal_mode(home) == mode
