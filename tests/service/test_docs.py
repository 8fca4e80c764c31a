import json
import re

import pytest

from harness import program
from reference import PAGE, render


def test_the_step_reference_follows_the_catalogue():
    steps = json.loads(program("cytomill", "steps", "--json").stdout)["steps"]
    assert PAGE.read_text(encoding="utf-8") == render(steps), "run scripts/docs"
    for step in steps:
        assert (PAGE.parent / "pictures" / f"{step['family']}.jpg").exists()


def test_every_flag_and_metric_is_in_the_manual(start_server):
    manual = (PAGE.parent / "operations.md").read_text(encoding="utf-8")
    flags = set(re.findall(r"--[a-z-]+", program("cytomill-server", "--help").stdout))
    assert {flag for flag in flags if f"`{flag}" not in manual} == {"--help", "--version"}
    series = start_server("--backend=gpu", name="cytomill-faulty-server").metrics()
    own = (re.match(r"cytomill_(\w+?)(_bucket|_sum|_count)?(\{|$)", name) for name in series)
    assert {found[1] for found in own if found and f"`{found[1]}`" not in manual} == set()


@pytest.mark.parametrize(
    "command", [("cytomill", "run"), ("cytomill", "status"), ("cytomill-loadtest",)]
)
def test_every_flag_of_a_command_is_in_the_manual(command):
    manual = (PAGE.parent / "command-line.md").read_text(encoding="utf-8")
    flags = set(re.findall(r"--[a-z-]+", program(*command, "--help").stdout))
    assert len(flags) > 5
    assert {flag for flag in flags if flag not in manual} <= {"--help", "--version"}
