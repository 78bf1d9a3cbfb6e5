"""Real PostgreSQL and Redis servers on loopback, which last as long as the process that asks."""

import atexit
import functools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import redis

IS_WANTED_THROUGHOUT = bool(os.environ.get("TEST_ON_CLUSTER"))  # In place of SQLite.


def program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    found = [shutil.which(name), *sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))[::-1]]
    return next(filter(None, found), None)


def are_installed():
    return bool(program("initdb") and program("redis-server"))


class Server:
    stopping = signal.SIGTERM

    def __init__(self):
        self.password, self.folder = secrets.token_hex(8), Path(tempfile.mkdtemp("-server"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.process = None
        # PostgreSQL refuses to run as root.
        self.options = {"cwd": self.folder, "user": "nobody" if os.geteuid() == 0 else None}
        shutil.chown(self.folder, self.options["user"] or os.geteuid())
        atexit.register(shutil.rmtree, self.folder)
        atexit.register(self.stop)
        self.prepare()
        self.start()

    def prepare(self):
        pass

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command(), **self.options, **quiet)
        while not self.is_up():
            assert self.process.poll() is None, f"{self.command()[0]} did not start."
            time.sleep(0.05)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stopping)
            self.process.wait()


class PostgreSQL(Server):
    stopping = signal.SIGINT  # Which does not wait for its clients to leave.

    def prepare(self):
        (self.folder / "password").write_text(self.password)
        options = ["-U", "skyglean", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8"]
        command = [program("initdb"), "data", "--no-sync", "--locale", "C", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self.options)

    def command(self):
        return [
            program("postgres"),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
        ]

    def is_up(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        name = f"skyglean_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://skyglean:{self.password}@127.0.0.1:{self.port}/{name}"


class Redis(Server):
    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}"

    def command(self):
        options = ["--bind", "127.0.0.1", "--save", "", "--requirepass", self.password]
        return [program("redis-server"), "--port", str(self.port), *options]

    def is_up(self):
        try:
            return redis.from_url(self.url).ping()
        except redis.ConnectionError:
            return False


postgresql, broker = functools.cache(PostgreSQL), functools.cache(Redis)


def cluster_settings():
    """The variables that put an installation on a new database."""
    return {
        "SKYGLEAN_DATABASE_URL": postgresql().new_database(),
        "SKYGLEAN_BROKER_URL": broker().url,
    }
