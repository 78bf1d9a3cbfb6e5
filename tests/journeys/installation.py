"""The `skyglean` command as a user runs it: real processes, on a data folder of their own."""

import csv
import io
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import psycopg

from tests import servers

COMMAND = [sys.executable, "-P", "-m", "skyglean"]
CHECKOUT = Path(__file__).parents[2]
OURS = re.compile("SKYGLEAN_|DJANGO_|PYTHONSAFEPATH")  # Set in this process, and not by a user.


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return outcome


class Installation:
    def __init__(self, home, on_cluster=servers.IS_WANTED_THROUGHOUT):
        self.home = home
        self.environment = {
            **{name: value for name, value in os.environ.items() if not OURS.match(name)},
            **(servers.cluster_settings() if on_cluster else {}),
            "SKYGLEAN_HOME": str(home),
            "OMP_NUM_THREADS": "1",
        }
        self.server = None
        self.port = 0
        self._started = []

    def attempt(self, *arguments):
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def __call__(self, *arguments):
        finished = self.attempt(*arguments)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    def python(self, *arguments):
        """Run Python on this installation, with the tests importable, and return its output."""
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, env=self.environment, text=True, cwd=CHECKOUT)

    def query(self, sql):
        url = self.environment.get("SKYGLEAN_DATABASE_URL")
        link = psycopg.connect(url) if url else sqlite3.connect(self.home / "skyglean.sqlite3", 30)
        with closing(link):
            return link.execute(sql).fetchall()

    def contents(self):
        return json.loads(self.python("-m", "tests.stored.contents"))

    def labels(self, name):
        rows = csv.DictReader(io.StringIO(self("export", name, "--select", "labelled")))
        return {row["id"]: row["label"] for row in rows}

    def start(self, *arguments):
        command = [*COMMAND, *map(str, arguments)]
        process = psutil.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)
        self._started.append(process)
        return process

    def serve(self, *options):
        """Start the server, on the same port as last time, and return its sign-in link."""
        self.server = self.start("serve", "--no-browser", "--port", self.port, *options)
        for line in self.server.stdout:
            if link := re.search(r"https?://\S+", line):
                (listener,) = [c for c in self.server.net_connections() if c.status == "LISTEN"]
                self.port = listener.laddr.port
                return link[0]
        raise AssertionError("The server stopped before it printed a link.")

    def stop(self, how=signal.SIGINT):
        """Signal the server alone, and return the workers that outlive it."""
        workers = self.server.children()
        self.server.send_signal(how)
        self.server.communicate(timeout=30)
        _, alive = psutil.wait_procs(workers, timeout=3)
        return [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE]

    def kill(self):
        for process in self._started:
            if process.poll() is None:
                process.kill()
                process.communicate()
