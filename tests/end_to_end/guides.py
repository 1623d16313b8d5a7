"""Following a guide in docs/, with its commands as they are printed."""

import re
import shlex
import signal
from io import BytesIO
from subprocess import PIPE

import httpx
import numpy as np
from PIL import Image

from tests.end_to_end.processes import ROOT, run, running
from volclass.ash.portraits import is_pale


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
        elif "count" in command:
            printed += count_grains(folder, label, command)
        else:
            printed += run(folder, *command)
    return printed


def count_grains(folder, label, command):
    """Count a round of each sample that has none. `label` is given 1 for a pale grain, else 0."""
    with running(folder, *command, "--port", 0, "--no-browser", stdout=PIPE, text=True) as server:
        client = httpx.Client(base_url=server.stdout.readline().split()[-1], timeout=60)
        start = client.get("", follow_redirects=True).text
        for picture in re.findall(r'<option value="(\d+)"', start):
            page = client.get(f"count?picture={picture}", follow_redirects=True).text
            keys = re.findall(r'data-key="(\w+)"\s+data-label=""', page)
            grains = (
                Image.open(BytesIO(client.get(f"item-{key}/main.png").content)) for key in keys
            )
            pale = (is_pale(np.asarray(grain)[:800]) for grain in grains)
            labels = dict(zip(keys, map(label, pale), strict=True))
            client.patch("labels", json={"labels": labels}).raise_for_status()
        server.send_signal(signal.SIGINT)
        return server.communicate()[0]


def label_gallery(project, label, command=("volclass", "survey", "serve", "--quick")):
    """Give each item the class that `label` gives its place among them all, from 0 to 1."""
    with running(project, *command, "--port", 0, stdout=PIPE, text=True) as server:
        url = server.stdout.readline().split()[-1]
        keys = re.findall(r'data-key="(\w+)"', httpx.get(url, timeout=60).text)
        labels = {key: label(at / len(keys)) for at, key in enumerate(keys)}
        httpx.patch(f"{url}labels", json={"labels": labels}).raise_for_status()
