"""A componentry as blocks of a page."""

from volclass.ash import findings
from volclass.ash.componentry import Componentry, SampleShares
from volclass.report.ash_figures import shares_figure, trend_figure
from volclass.report.page import Block, DataTable, Notice, Paragraph, Picture

_MOST_BARS = 60
_RECYCLED = (
    "Fresh-looking grains may be recycled from earlier eruptions. Telling recycled juveniles from "
    "new magma usually takes an SEM; no light microscope picture can settle it."
)


def overview_blocks(componentry: Componentry) -> list[Block]:
    """All samples side by side, and the change with time."""
    watch, latest = componentry.settings.watch, componentry.samples[-_MOST_BARS:]
    caption = "Shares by number of grains, with 95% intervals. A pale bar may be zero."
    if len(latest) < len(componentry.samples):
        caption += f" Only the last {_MOST_BARS} samples are drawn."
    blocks: list[Block] = [Picture(shares_figure(latest), caption)]
    dated = [sample for sample in componentry.samples if sample.date and watch in sample.evidence]
    if len({sample.date for sample in dated}) > 1:
        caption = f"The {watch} share by date, with 95% intervals."
        blocks.append(Picture(trend_figure(dated, watch), caption))
    return [*blocks, *map(Paragraph, findings.change_lines(componentry))]


def sample_blocks(componentry: Componentry, sample: SampleShares) -> list[Block]:
    verdict, *more = findings.watch_lines(sample, componentry.settings) or [""]
    table = DataTable(
        findings.share_rows(sample), f"{sample.title}: {findings.counts_line(sample)}"
    )
    return [Notice(verdict), table, Paragraph(" ".join(more))] if verdict else [table]


def recycled_note(componentry: Componentry) -> list[Block]:
    """Only where there is a juvenile class."""
    classes = "/".join(name for sample in componentry.samples for name in sample.evidence)
    return [Paragraph(_RECYCLED)] if "juvenile" in classes.casefold() else []
