"""Opening a count, and serving it while the model and the folder keep up in the background."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from volclass.ash.componentry import Componentry
from volclass.ash.settings import ComponentrySettings, ScanSettings
from volclass.ash.sources import HeldImage
from volclass.core.errors import InputError
from volclass.counting import store as stored
from volclass.counting.app import counting_app
from volclass.counting.intake import add_pictures, settle_classes
from volclass.counting.labelled_set import write_labelled_set
from volclass.counting.looks import Looks
from volclass.counting.tally import Tally
from volclass.survey import web
from volclass.survey.database import store_id

if TYPE_CHECKING:
    from volclass.models.classifier import Classifier

log = logging.getLogger(__name__)

_BATCH = 8
_PAUSE_S = 1.5


@contextmanager
def open_tally(
    folder: Path,
    sources: Sequence[Path | HeldImage],
    classifier: "Classifier | None",
    classes: Sequence[str],
    settings: ComponentrySettings,
    scanning: ScanSettings,
    sample: Mapping[str, str],
) -> Iterator[Tally]:
    if not sources and not (folder / stored.STORE_FILE).exists():
        raise InputError(f"{folder} has no count to resume. Name the scans to count.")
    with closing(stored.open_store(folder)) as store:
        settle_classes(store, classes, classifier.card.classes if classifier else ())
        images = add_pictures(store, folder, sources, scanning, sample) if sources else {}
        tally = Tally(folder, store, Looks(folder, classifier, store_id(store)), settings, images)
        if tally.pictures.empty:
            raise InputError(f"{folder} has nothing to count. Name scans that lie outside it.")
        yield tally


def serve(tally: Tally, port: int, ready: Callable[[str], None]) -> Componentry:
    """Until interrupted. Then write the results, and give them."""
    stop = threading.Event()
    looking, exporting = (
        threading.Thread(target=job, args=(tally, stop), daemon=True) for job in (_look, _export)
    )
    app, secret = web.behind_secret(counting_app(tally), tally.folder / ".key", "count")
    looking.start()
    exporting.start()
    try:
        with suppress(KeyboardInterrupt):
            web.run_server(app, "127.0.0.1", port, lambda url: ready(url + secret))
        stop.set()
        exporting.join()
        write_labelled_set(tally)

        from volclass.counting.results import tell_unfinished, write_results

        tell_unfinished(tally)
        return write_results(tally)
    finally:
        stop.set()
        exporting.join()
        looking.join()  # Last, since it may be waiting for a download.


def _look(tally: Tally, stop: threading.Event) -> None:
    """After a pause for the first page. The sample that is being counted comes first."""
    pixels, pause_s = partial(stored.pixels, tally.store), _PAUSE_S
    while not stop.wait(pause_s):
        unseen = tally.grains[~tally.grains.index.isin(tally.looks.rows)]
        pause_s = _PAUSE_S * unseen.empty
        if unseen.empty:
            continue
        dealt = tally.grains.groupby("picture")["round"].max()
        order = unseen["picture"].map(dealt).sort_values(ascending=False, kind="stable")
        try:
            tally.looks.add(order.index[:_BATCH].tolist(), pixels)
        # Whatever befalls the model, the count by hand goes on.
        except Exception as error:
            tally.looks.failure = f"The model cannot help, so this is a count by hand. {error}"
            log.warning(tally.looks.failure)
            return


def _export(tally: Tally, stop: threading.Event) -> None:
    written = None
    while not stop.wait(_PAUSE_S):
        if (grains := tally.grains) is not written:
            written = grains
            try:
                write_labelled_set(tally)
            except OSError as error:  # A spreadsheet may hold labels.csv open.
                log.warning(f"Your labels are saved, but labels.csv is behind: {error}")
