"""Following a guide in docs/, with its commands as they are printed."""

import re
import shlex
from subprocess import PIPE

import httpx

from tests.end_to_end.processes import ROOT, run, running


def follow(guide, folder, label):
    """Run all but `volclass watch`, and give what was printed. `label` is the analyst."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / guide).read_text(), re.S)
    *commands, last = map(shlex.split, "".join(blocks).replace("\\\n", "").splitlines())
    assert last == ["volclass", "watch"]
    printed = ""
    for command in commands:
        if command[0] == "cd":
            folder /= command[1]
        elif "serve" in command:
            label_gallery(folder, label, command)
        else:
            printed += run(folder, *command)
    return printed


def label_gallery(project, label, command=("volclass", "survey", "serve", "--quick")):
    """Give each item the class that `label` gives its place among them all, from 0 to 1."""
    with running(project, *command, "--port", 0, stdout=PIPE, text=True) as server:
        url = server.stdout.readline().split()[-1]
        keys = re.findall(r'data-key="(\w+)"', httpx.get(url, timeout=60).text)
        labels = {key: label(at / len(keys)) for at, key in enumerate(keys)}
        httpx.patch(f"{url}labels", json={"labels": labels}).raise_for_status()
