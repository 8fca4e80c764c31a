import json

from harness import program
from reference import PAGE, render


def test_the_step_reference_follows_the_catalogue():
    steps = json.loads(program("cytomill", "steps", "--json").stdout)["steps"]
    assert PAGE.read_text(encoding="utf-8") == render(steps), "run scripts/docs"
    for step in steps:
        assert (PAGE.parent / "pictures" / f"{step['family']}.jpg").exists()
