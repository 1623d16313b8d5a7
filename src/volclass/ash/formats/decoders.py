"""The decoders' process-wide settings, which are changed only while a picture is being read."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import cv2
from PIL import Image, PngImagePlugin

_SETTINGS = [
    (Image, "MAX_IMAGE_PIXELS", None),  # Our own limit holds instead; Pillow's is below a scan.
    (PngImagePlugin, "MAX_TEXT_CHUNK", 2**25),  # A scanner's profile can be some megabytes.
    (logging.getLogger("tifffile"), "disabled", True),
    (logging.getLogger("imagecodecs"), "disabled", True),
]
_lock, _undo, _readers = Lock(), ExitStack(), 0


@contextmanager
def quiet_decoders() -> Iterator[None]:
    """Threads read side by side, so the first changes the settings and the last restores them."""
    global _readers
    with _lock:
        if not _readers:
            _undo.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="PIL")
            _undo.callback(cv2.utils.logging.setLogLevel, cv2.utils.logging.getLogLevel())
            cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
            for owner, name, value in _SETTINGS:
                _undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        _readers += 1
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            if not _readers:
                _undo.close()
