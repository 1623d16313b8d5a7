"""A count's shares as a table, and as the page to hand on."""

import logging

from volclass.ash.componentry import NOT_A_GRAIN, SAMPLE_KEYS, Componentry, SampleShares
from volclass.ash.pictures import encode_picture
from volclass.ash.portraits import portrait
from volclass.ash.scans import sizes
from volclass.core.files import write_text
from volclass.core.output import write_output
from volclass.core.plotting import class_colours
from volclass.counting import store as stored
from volclass.counting.tally import Sample, Tally
from volclass.report.ash_grains import overlay
from volclass.report.ash_page import CHECKED_METHOD, TITLE, check_page
from volclass.report.ash_shares import overview_blocks, recycled_note, sample_blocks, sizes_plot
from volclass.report.page import (
    Block,
    Folded,
    Gallery,
    Heading,
    Notice,
    Paragraph,
    Picture,
    Section,
    render_page,
)

log = logging.getLogger(__name__)

PAGE_FILE = "componentry.html"
_SHOWN_PER_CLASS = 48
_PORTRAIT_PX = 150


def write_results(tally: Tally) -> Componentry:
    """The shares and the page. If no round is finished, only to replace earlier ones."""
    componentry, samples = tally.componentry(), {one.keys: one for one in tally.samples()}
    if not componentry.samples and not (tally.folder / PAGE_FILE).exists():
        return componentry
    model, synthetic = tally.looks.classifier, bool(tally.pictures["synthetic"].any())
    table = componentry.table().assign(model_version=model.card.model_version if model else "")
    write_output(table, tally.folder / "componentry.csv")
    start = f" It started from {model.card.title}." if model else ""
    summary: list[Block] = []
    if componentry.samples:
        summary = [*overview_blocks(componentry), Paragraph(CHECKED_METHOD + start)]
    if waiting := [one.title for one in samples.values() if one.counted.empty]:
        summary.append(Paragraph(f"Not counted yet: {', '.join(waiting)}."))
    sections = [Section("Summary", [*summary, *recycled_note(componentry)], synthetic)]
    for shares in componentry.samples:
        sample = samples[tuple(getattr(shares, key) for key in SAMPLE_KEYS)]
        blocks = _sample_blocks(tally, sample, componentry, shares)
        sections.append(Section(shares.title, blocks, synthetic))
    doubted = tally.pictures[tally.pictures["doubt"] != ""]
    doubts = list("The outlines on " + doubted["stem"] + " looked wrong. " + doubted["doubt"])
    for doubt in doubts:
        log.warning(f"Warning: {doubt}")
    check_page(tally.folder / PAGE_FILE)
    write_text(render_page(TITLE, sections, doubts), tally.folder / PAGE_FILE)
    return componentry


def tell_unfinished(tally: Tally) -> None:
    """What the shares alone would hide from someone who stops."""
    for sample in tally.samples():
        title, note = sample.title, sample.seen_outside(tally.settings.watch)
        if sample.counted.empty:
            log.warning(f"{title} has no finished round, and so no shares.")
        elif note:
            log.warning(f"{title}: none of the counted grains is {tally.settings.watch}. {note}")


def _sample_blocks(
    tally: Tally, sample: Sample, componentry: Componentry, shares: SampleShares
) -> list[Block]:
    blocks = sample_blocks(componentry, shares)
    blocks += [Notice(note)] if (note := sample.seen_outside(tally.settings.watch)) else []
    if uncounted := sample.grains["label"].ne("").sum() - len(sample.counted):
        why = "they followed suggestions, or their round is unfinished"
        blocks.append(Paragraph(f"{uncounted} more labels are not counted: {why}."))
    for picture, scan in sample.pictures.dropna(subset="preview_scale").iterrows():
        outlines = stored.outlines(tally.store, picture)
        edits = stored.last_edit(tally.store, picture)
        caption = f"{scan['stem']}: {scan['summary']}."
        caption += f" Corrections by hand: {edits}, leaving {len(outlines)} outlines." * bool(edits)
        blocks.append(
            overlay(
                stored.preview(tally.store, picture),
                [outline * scan["preview_scale"] for outline in outlines.values()],
                list(sample.grains["label"][list(outlines)]),
                class_colours(tally.classes) | {NOT_A_GRAIN: "#000000"},
                caption,
            )
        )
    grains = sample.grains[sample.grains["label"] != NOT_A_GRAIN]
    grains = grains.join(
        sizes(grains["area_px"], grains["picture"].map(tally.pictures["um_per_px"]))
    )
    blocks += [Heading("Grain sizes"), sizes_plot(grains, tally.classes), Heading("Counted grains")]
    several = len(sample.pictures) > 1
    for name, rows in grains[grains.index.isin(sample.counted)].groupby("label"):
        pictures = [
            Picture(
                encode_picture(portrait(stored.pixels(tally.store, grain), _PORTRAIT_PX), ".jpg"),
                f"{tally.pictures.at[picture, 'stem']}, " * several + f"grain {number}",
            )
            for grain, picture, number in rows[["picture", "number"]][
                :_SHOWN_PER_CLASS
            ].itertuples()
        ]
        caption = f"{len(pictures)} of them, at random." * (len(pictures) < len(rows))
        blocks.append(Folded(f"{name}: {len(rows)} grains", [Gallery(pictures, caption)]))
    return blocks
