"""Photographs the workbench at a laptop's size. Usage: workbench_picture.py BIN_FOLDER"""

import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).resolve().parents[1] / "pictures" / "workbench.jpg"


def photograph(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url)
        page.get_by_role("button", name="Take the sample").click()
        page.get_by_role("radio", name="Overlay").check()
        page.get_by_role("radio", name="Gallery").check()
        page.get_by_role("button", name="Object 6", exact=True).click()
        page.get_by_role("button", name="Zoom out").click()
        page.screenshot(path=PICTURE, quality=88)


def main() -> None:
    programs = Path(sys.argv[1])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    serve = [f"--listen={address}", "--metrics-listen=off", "--log-level=error"]
    show = [f"--server={address}", "--port=0", "--no-browser"]
    workbench = Path(sys.executable).with_name("cytomill-workbench")
    with (
        subprocess.Popen([programs / "cytomill-server", *serve]) as server,
        subprocess.Popen([workbench, *show], stdout=subprocess.PIPE, text=True) as site,
    ):
        try:
            assert site.stdout is not None
            photograph(re.findall(r"http://\S+", site.stdout.readline())[0])
        finally:
            site.terminate()
            server.terminate()


if __name__ == "__main__":
    main()
