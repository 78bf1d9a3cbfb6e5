"""The speed of the real server, from Chromium and from API clients, while its workers work."""

import re
import shutil
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import urllib3
from playwright.sync_api import sync_playwright
from speed_timing import COMMAND, own_gb

from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.models import Token
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job, Lane

KEY_PRESSES = 60
PAUSE_SECONDS = 0.3  # Between one person's labels.
VETTERS = 20
REPEATS = 7

PAGES = {
    "finds": "finds/",
    "progress": "progress/",
    "candidate": "candidates/5",
    "archive": "archive/",
    "archive_cone": "archive/?ra=25&dec=10&radius=600",
    "archive_like": "archive/?like=1000000000000000005",
    "table": "table/",
    "table_filter_sort": "table/?where=snr>9&sort=-snr",
    "table_cone": "table/?ra=25&dec=10&radius=600",
    "table_id": "table/?id=12345",
    "more_like": "table/?view=grid&like=1000000000000000005",
    "map_points": "map/points/?map=sky",
    "map_shades": "map/shades/?colour=score",
}

# From the key going down to the frame after the one that shows the next card.
WATCH_KEYS = """() => {
  window.delays = [];
  let pressed = null;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  new MutationObserver(() => {
    const since = pressed;
    pressed = null;
    const note = () => delays.push(performance.now() - since);
    if (since) requestAnimationFrame(() => setTimeout(note));
  }).observe(document.getElementById("view"), { childList: true });
}"""


def measure(hunt, stamps):
    """`stamps` is a folder to import while keys are pressed."""
    figures = {}
    # Django refuses to work in the thread that has Playwright's event loop.
    with _server(figures) as link, ThreadPoolExecutor(1) as django, sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(base_url=link.split("/sign-in")[0] + hunt_path(hunt))
        page.set_default_timeout(600_000)
        page.goto(link)
        figures["slowest_first_request_ms"] = 0
        for name, path in PAGES.items():
            first, figures[f"{name}_ms"] = _page_ms(page, path)
            figures["slowest_first_request_ms"] = max(first, figures["slowest_first_request_ms"])
        figures["sky_map_drawn_ms"] = _drawn_ms(page, "map/?map=sky", ".map[aria-busy=false]")
        for name, path in {"first_stamp": "./", "second_look": "second-look/"}.items():
            figures[f"{name}_drawn_ms"] = _drawn_ms(page, path, ".card")
        job = django.submit(_start_import, stamps).result()
        figures["keypress_p95_ms"] = _key_press_ms(page)
        django.submit(_stop_import, job).result()
        browser.close()
        figures |= django.submit(_saving, hunt, link).result()
    return figures


def _start_import(stamps):
    job = ImportOrder(uuid.uuid4().hex, [str(stamps)]).submit(tokens.local_user(), Lane.BATCH)
    while job.is_active and not job.stage.startswith("Embedding"):
        time.sleep(0.2)
        job.refresh_from_db()
    return job


def _stop_import(job):
    job.refresh_from_db()
    assert job.is_active, "The import ended before the keys were pressed. Give it more stamps."
    lifecycle.stop(Job.objects.filter(pk=job.pk), "It has served its purpose.")


def hunt_path(hunt):
    return f"/hunts/{hunt.pk}/"


@contextmanager
def _server(figures):
    """Also notes the peak memory of the server, and of the worker that ranks."""
    line = [*COMMAND, "serve", "--no-browser", "--port", "0"]
    with psutil.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(
                found[0] for text in server.stdout if (found := re.search(r"http\S+", text))
            )
            (ranker,) = [each for each in server.children() if "interactive" in each.cmdline()]
            watched = {"server_peak_gb": server, "ranking_worker_peak_gb": ranker}
            figures |= dict.fromkeys(watched, 0)

            def watch():
                while server.poll() is None:
                    figures.update({n: max(figures[n], own_gb(watched[n])) for n in watched})
                    time.sleep(0.05)

            threading.Thread(target=watch, daemon=True).start()
            yield link
        finally:
            server.terminate()


def _page_ms(page, path):
    """That of the first request, which warms the caches, and the slowest of several more."""
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        assert page.request.get(path, timeout=600_000).ok, path
        times.append(1000 * (time.perf_counter() - start))
    return times[0], max(times[1:])


def _drawn_ms(page, path, selector):
    start = time.perf_counter()
    page.goto(path)
    page.wait_for_selector(selector)
    return 1000 * (time.perf_counter() - start)


def _key_press_ms(page):
    page.goto("./")
    page.wait_for_selector(".card")
    page.evaluate(WATCH_KEYS)
    for press in range(KEY_PRESSES):
        page.wait_for_selector("#view[aria-busy=false]")
        time.sleep(PAUSE_SECONDS)
        page.keyboard.press(str(press % 5))
    return np.percentile(page.evaluate("delays"), 95)


def _saving(hunt, link):
    """Each vetter saves a label a second through the API."""
    secret = tokens.issue(tokens.local_user(), Token.Purpose.API)
    size = len(hunt.dataset.store)
    address = f"{link.split('/sign-in')[0]}/api{hunt_path(hunt)}labels"
    pool = urllib3.PoolManager(maxsize=VETTERS, headers={"Authorization": f"Bearer {secret}"})

    def vet(vetter):
        outcomes = []
        for turn in range(10):
            random = np.random.default_rng([vetter, turn])
            time.sleep(random.uniform(0.5, 1.5))
            body = {"answers": {str(10**18 + random.integers(size)): "1"}, "key": str(uuid.uuid4())}
            start = time.perf_counter()
            status = pool.request("POST", address, json=body, retries=False).status
            outcomes.append((time.perf_counter() - start, status != 200))
        return outcomes

    with ThreadPoolExecutor(VETTERS) as vetters:
        times, failed = np.concatenate(list(vetters.map(vet, range(VETTERS)))).T
    return {"save_label_p95_ms": 1000 * np.percentile(times, 95), "save_label_errors": failed.sum()}
