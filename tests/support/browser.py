"""A real browser for the slow tests. Set SCREENSHOTS to a folder to keep what they saw."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def browser_page(**options):
    from playwright.sync_api import sync_playwright

    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        try:
            yield browser.new_page(**{"viewport": {"width": 1400, "height": 900}} | options)
        finally:
            browser.close()


def keep_screenshot(page, name, **options):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), **options)
