"""`skyglean serve`, `skyglean demo` and `skyglean worker`."""

import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from skyglean.commands.session import open_data_folder, run_here
from skyglean.sky.errors import InputError
from skyglean.webapp.jobs.queues import Queue

if TYPE_CHECKING:
    from django.contrib.auth.models import User

HOST = "127.0.0.1"
USUAL_PORT = 8742
THREADS = 8
USUAL_QUEUES = (Queue.INTERACTIVE, Queue.BATCH)

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help=f"By default {USUAL_PORT} or, if that is taken, any."),
]
Browser = Annotated[bool, typer.Option(help="Open a browser that is already signed in.")]


def serve(
    port: Port = None,
    browser: Browser = True,
    workers: Annotated[bool, typer.Option(help="Off, leave all work to skyglean worker.")] = True,
) -> None:
    """Run the web app and its workers on this machine, until Ctrl-C."""
    user = open_data_folder()
    with _only_server():
        _serve(user, port, browser, "/", USUAL_QUEUES if workers else ())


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
        landing = dataset.hunts.earliest("created_at").get_absolute_url()
        _serve(user, port, browser, landing, USUAL_QUEUES)


def worker(
    queues: Annotated[
        list[Queue] | None,
        typer.Option("--queue", help="By default, batch. Repeat it for a process more each time."),
    ] = None,
) -> None:
    """Work for a server, on its machine or another, until Ctrl-C."""
    open_data_folder()
    from django.conf import settings

    from skyglean.workers.checkup import probe_device
    from skyglean.workers.supervisor import supervised_workers

    queues = queues or [Queue.BATCH]
    if Queue.GPU in queues and probe_device()["type"] == "cpu":
        raise InputError("torch finds no GPU here. Run skyglean doctor, or use --queue batch.")
    _stop_on_signals()
    with supervised_workers(queues), suppress(KeyboardInterrupt):
        print(f"Working for {settings.HOME}: {', '.join(queues)}. Stop with Ctrl-C.", flush=True)
        threading.Event().wait()


def _stop_on_signals() -> None:
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, signal.default_int_handler)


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


def _serve(
    user: "User", port: int | None, browser: bool, landing: str, queues: Sequence[Queue]
) -> None:
    import waitress
    from django.conf import settings
    from django.urls import reverse

    from skyglean.webapp.accounts import tokens
    from skyglean.webapp.accounts.models import Token
    from skyglean.webapp.wsgi import application
    from skyglean.workers.supervisor import supervised_workers

    listener = _listen(port)
    scheme = "https" if settings.PUBLIC_URL else "http"  # As it was when it reached the proxy.
    server = waitress.create_server(
        application, sockets=[listener], threads=THREADS, url_scheme=scheme
    )

    local_url = f"http://{HOST}:{listener.getsockname()[1]}"

    def link(token: str) -> str:
        query = urlencode(
            {"token": token} | ({"next": landing} if landing != "/" else {}), safe="/"
        )
        return f"{settings.PUBLIC_URL or local_url}{reverse('sign-in')}?{query}"

    _stop_on_signals()
    with supervised_workers(queues):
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
