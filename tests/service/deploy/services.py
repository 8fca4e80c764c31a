"""The project's deploy/ folder, and the programs that read it."""

import contextlib
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from harness import TIMEOUT, environment

PROJECT = Path(__file__).resolve().parents[3]
DEPLOY = PROJECT / "deploy"


def output_of(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=5 * TIMEOUT, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_deploy(parent):
    """With no secrets yet."""
    return shutil.copytree(DEPLOY, parent / "deploy", ignore=shutil.ignore_patterns("secrets"))


@contextlib.contextmanager
def running(*command, env=None):
    child = subprocess.Popen(command, env=environment(env))
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def page_at(url):
    """None while nothing answers there."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=TIMEOUT) as page:
            return page.read().decode()
    except urllib.error.HTTPError as error:
        if error.code != 503:
            pytest.fail(error.read().decode())
    except urllib.error.URLError:
        pass
    return None
