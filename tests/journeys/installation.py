"""The `skyglean` command as a user runs it: real processes, on a data folder of their own."""

import csv
import io
import os
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import psutil

COMMAND = [sys.executable, "-P", "-m", "skyglean"]


class Installation:
    def __init__(self, home):
        self.home = home
        self.environment = {**os.environ, "SKYGLEAN_HOME": str(home), "OMP_NUM_THREADS": "1"}
        self.server = None
        self.port = 0

    def attempt(self, *arguments):
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def __call__(self, *arguments):
        finished = self.attempt(*arguments)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    def labels(self, name):
        rows = csv.DictReader(io.StringIO(self("export", name, "--select", "labelled")))
        return {row["id"]: row["label"] for row in rows}

    def serve(self, command="serve"):
        """Start the server, on the same port as last time, and return its sign-in link."""
        self.server = psutil.Popen(
            [*COMMAND, command, "--no-browser", "--port", str(self.port)],
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for line in self.server.stdout:
            if link := re.search(r"http://\S+", line):
                self.port = urlsplit(link[0]).port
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
        if self.server and self.server.poll() is None:
            self.stop(signal.SIGKILL)
