"""`skyglean serve` and `skyglean demo`."""

import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from skyglean.commands.session import open_data_folder, run_here
from skyglean.sky.errors import InputError

if TYPE_CHECKING:
    from django.contrib.auth.models import User

HOST = "127.0.0.1"
USUAL_PORT = 8742
THREADS = 8

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help=f"By default {USUAL_PORT} or, if that is taken, any."),
]
Browser = Annotated[bool, typer.Option(help="Open a browser that is already signed in.")]


def serve(port: Port = None, browser: Browser = True) -> None:
    """Run the web app and its workers on this machine, until Ctrl-C."""
    user = open_data_folder()
    with _only_server():
        _serve(user, port, browser, landing="/")


def demo(port: Port = None, browser: Browser = True) -> None:
    """Build two simulated datasets, galaxies and a moving-object survey, and serve them."""
    user = open_data_folder()

    from skyglean.webapp.datasets.models import Dataset
    from skyglean.webapp.fixtures import fixture
    from skyglean.webapp.jobs.lifecycle import enqueue
    from skyglean.webapp.jobs.models import Lane
    from skyglean.workers.demo import unbuilt

    with _only_server():
        for key in unbuilt():
            title = f"Building the {key} demo"
            run_here(enqueue("demo", {"demo": key}, title=title, lane=Lane.TERMINAL, user=user))
        dataset = Dataset.objects.get(name=fixture("demo")["galaxies"]["name"])
        if dataset.notice:
            print(dataset.notice)
        _serve(user, port, browser, dataset.hunts.earliest("created_at").get_absolute_url())


@contextmanager
def _only_server() -> Iterator[None]:
    from django.conf import settings
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(settings.HOME / "serve.lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"skyglean is already serving {settings.HOME}. Use that server, or stop it first."
        ) from error
    with lock:
        yield


def _serve(user: "User", port: int | None, browser: bool, landing: str) -> None:
    import waitress
    from django.conf import settings
    from django.urls import reverse

    from skyglean.webapp.accounts import tokens
    from skyglean.webapp.accounts.models import Token
    from skyglean.webapp.wsgi import application
    from skyglean.workers.supervisor import supervised_workers

    listener = _listen(port)
    server = waitress.create_server(application, sockets=[listener], threads=THREADS)

    local_url = f"http://{HOST}:{listener.getsockname()[1]}"

    def link(token: str) -> str:
        query = urlencode(
            {"token": token} | ({"next": landing} if landing != "/" else {}), safe="/"
        )
        return f"{settings.PUBLIC_URL or local_url}{reverse('sign-in')}?{query}"

    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, signal.default_int_handler)
    with supervised_workers():
        print(f"Serving {settings.HOME}. Stop with Ctrl-C. To sign in, open:\n")
        print(f"    {link(tokens.issue(user, Token.Purpose.SERVER))}\n", flush=True)
        if browser:
            # Other users can read a browser's command line, so this token works only once.
            address = link(tokens.issue(user, Token.Purpose.BROWSER))
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(f"Port {port} cannot be used: {error.strerror}.") from error
