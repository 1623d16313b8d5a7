"""Importing volclass leaves a notebook as it was. Each check needs a process of its own."""

import subprocess
import sys

from volclass import __version__

# Libraries change things as they load, so each of our own modules runs a second time, alone.
EVERY_MODULE = """
import importlib, importlib.util, logging, os, pkgutil, sys, warnings
import cv2, matplotlib, numpy, pandas, PIL.Image

def state():
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return {
        "environment": dict(os.environ),
        "rcParams": dict.copy(matplotlib.rcParams),
        "Pillow": PIL.Image.MAX_IMAGE_PIXELS,
        "OpenCV": cv2.getNumThreads(),
        "NumPy": numpy.geterr(),
        "warnings": list(warnings.filters),
        "loggers": {
            log.name: (log.level, log.propagate, list(log.handlers))
            for log in loggers
            if isinstance(log, logging.Logger) and (log.level or log.handlers or not log.propagate)
        },
    }

def watched(function):
    def call(*arguments, **options):
        frame = sys._getframe(1)
        if frame.f_globals["__name__"].startswith("volclass"):
            print(frame.f_globals["__name__"], "calls", function.__qualname__)
        return function(*arguments, **options)
    return call

at_first = state()
import volclass
from volclass.core.telemetry import TELEMETRY_OFF
assert dict(os.environ) == at_first["environment"] | TELEMETRY_OFF
names = [found.name for found in pkgutil.walk_packages(volclass.__path__, "volclass.")]
names.remove("volclass.__main__")
warnings.filterwarnings = watched(warnings.filterwarnings)
warnings.simplefilter = watched(warnings.simplefilter)
logging.Logger.setLevel = watched(logging.Logger.setLevel)
logging.Logger.addHandler = watched(logging.Logger.addHandler)
os._Environ.__setitem__ = watched(os._Environ.__setitem__)
for name in names:
    importlib.import_module(name)
for part in ("rcParams", "Pillow", "OpenCV", "NumPy"):
    if state()[part] != at_first[part]:
        print(part, "changed")
for name in names:
    before = state()
    spec = importlib.util.find_spec(name)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
    for part, value in state().items():
        if value != before[part]:
            print(name, "changes", part)
print(len(names) > 100)
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_importing_every_module_changes_nothing_but_the_telemetry_switches():
    assert python("-c", EVERY_MODULE) == ["True"]


def test_the_api_loads_a_module_when_it_is_first_used():
    loaded = "print([name for name in ('pandas', 'obspy', 'torch') if name in sys.modules])"
    steps = ["import sys", "from volclass import api", loaded, "print(api.labels.soft.__name__)"]
    steps.append("print(hasattr(api, 'other'), 'ash' in dir(api))")
    assert python("-c", "\n".join(steps)) == ["[]", "soft", "False True"]


def test_the_version_is_shown():
    assert python("-m", "volclass", "--version") == [f"volclass {__version__}"]
