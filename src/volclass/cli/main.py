"""The `volclass` command."""

import atexit
import gc
import os
import sqlite3
import sys

from volclass.core.errors import InputError

_INTERRUPTED = 130


def main() -> None:
    # Otherwise the collector walks the imported libraries over and over, and again at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # By default each of its threads spins for 2**28 cycles after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        match sys.argv[1:]:
            # DVC starts this for every stage, and Typer takes longer to load than many stages do.
            case ["stage", stage, *names]:
                from volclass.cli.worker import run_in_worker

                run_in_worker(_run_stage, stage, *names)
            case _:
                from volclass.cli.app import app

                app(prog_name="volclass")
    except (InputError, OSError, sqlite3.OperationalError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _run_stage(stage: str, *names: str) -> None:
    """One stage of dvc.yaml, whether it is stale or not."""
    from volclass.cli.console import show_messages
    from volclass.pipeline.folder import Project
    from volclass.pipeline.stages import run_stage

    show_messages()
    run_stage(Project.find(), stage, *names)
