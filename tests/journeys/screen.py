"""Read and answer the vetting screen."""

import re

from playwright.sync_api import expect


def on_screen(page):
    return page.locator("#view[aria-busy=false] .facts h1").inner_text()


def answer(page, key):
    name = on_screen(page)
    page.keyboard.press(key)
    return name


def expect_seen(page, count):
    expect(page.locator("#tally")).to_have_text(re.compile(f"^{count} seen"))
