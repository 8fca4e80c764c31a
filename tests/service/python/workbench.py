"""Starts cytomill-workbench, and a browser for it."""

import contextlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from harness import TIMEOUT, environment

COMMAND = Path(sys.executable).with_name("cytomill-workbench")
LAPTOP = {"width": 1366, "height": 768}

expect.set_options(timeout=1000 * TIMEOUT // 4)


@contextlib.contextmanager
def serving(address, *flags, env=None, browser=False):
    """Gives the page's URL."""
    command = [COMMAND, "--port=0", f"--server={address}", *flags]
    command += [] if browser else ["--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment(env)
    ) as child:
        try:
            yield re.search(r"http://\S+", child.stdout.readline())[0]
        finally:
            child.terminate()
            complaints = child.communicate(timeout=TIMEOUT)[1]
    assert (child.returncode, complaints) == (0, "")


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--no-proxy-server", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def settle(page):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#status")).not_to_contain_text("Opening")
