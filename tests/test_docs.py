"""The manual's examples agree with the code. tests/end_to_end runs the guides."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from volclass.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def printed_commands():
    text = "".join(block for page in PAGES for block in blocks(page, "sh"))
    return sorted(set(re.findall(r"^volclass .*", text.replace("\\\n", ""), re.M)))


@pytest.mark.parametrize("line", printed_commands())
def test_a_printed_command_has_those_options(line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    known = {name for option in command.params for name in option.opts}
    assert {word for word in words if re.match(r"--?[a-z]", word)} <= known


def test_the_extension_examples_are_the_tested_ones():
    tested = "".join(path.read_text() for path in (ROOT / "tests/extension").glob("*.py"))
    examples = blocks(ROOT / "docs/extending.md", "python")
    assert len(examples) == 2 and all(example in tested for example in examples)


def test_the_earthquake_example_runs():
    names = {}
    exec(blocks(ROOT / "docs/python.md", "python")[0], names)
    assert names["features"]["station"].tolist() == ["RJOB"]
    assert len(names["samples"]) == 20 * 50 and len(names["events"]) == 1


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_outside_the_site_lead_somewhere(name):
    text = (ROOT / name).read_text(encoding="utf-8")
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text)
    assert links and all((ROOT / path).exists() for path, _ in links)
    for path, anchor in (link for link in links if link[1]):
        headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text(encoding="utf-8"), re.M)
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
