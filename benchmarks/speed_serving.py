"""The speed of the real server, from Chromium and from API clients, while its workers re-rank."""

import re
import shutil
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import urllib3
from playwright.sync_api import sync_playwright

from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.models import Token

KEY_PRESSES = 60
PAUSE_SECONDS = 0.3  # Between one person's labels.
VETTERS = 20
REPEATS = 7

PAGES = {
    "finds": "finds/",
    "progress": "progress/",
    "candidate": "candidates/5",
    "archive": "archive/",
    "archive_cone": "archive/?ra=120&dec=0&radius=600",
    "table": "table/",
    "table_filter_sort": "table/?where=snr>9&sort=-snr",
    "table_cone": "table/?ra=120&dec=0&radius=600",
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


def measure(hunt):
    with _server() as link, sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(base_url=link.split("/sign-in")[0] + hunt_path(hunt))
        page.set_default_timeout(600_000)
        page.goto(link)
        figures = {f"{name}_ms": _page_ms(page, path) for name, path in PAGES.items()}
        figures["sky_map_drawn_ms"] = _map_ms(page)
        figures["keypress_p95_ms"] = _key_press_ms(page)
        browser.close()
        with ThreadPoolExecutor(1) as outside_event_loop:
            return figures | outside_event_loop.submit(_saving, hunt, link).result()


def hunt_path(hunt):
    return f"/hunts/{hunt.pk}/"


@contextmanager
def _server():
    line = [sys.executable, "-P", "-m", "skyglean", "serve", "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for text in server.stdout if (found := re.search(r"http\S+", text)))
        finally:
            server.terminate()


def _page_ms(page, path):
    """The slowest of several requests, after one that warms the caches."""
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        assert page.request.get(path, timeout=600_000).ok, path
        times.append(time.perf_counter() - start)
    return 1000 * max(times[1:])


def _map_ms(page):
    start = time.perf_counter()
    page.goto("map/?map=sky")
    page.wait_for_selector(".map[aria-busy=false]")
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
