"""The table in docs/performance.md."""

from importlib import import_module
from pathlib import Path

from benchmarks.speed.processor import instruction_set

PAGE = Path(__file__).parents[2] / "docs/performance.md"
HEADER = "| Work | Size | CPU | volclass | Peak MB | Baseline | Its time | Ratio | Target |"


def run_part(name, inputs):
    for row in import_module(f"benchmarks.speed.{name}").rows(inputs):
        _write(_line(row))


def _write(new):
    """In place of the row of the same work, size and CPU, or else at the end."""
    lines = PAGE.read_text(encoding="utf-8").splitlines()
    start = lines.index(HEADER) + 2
    end = next(at for at in range(start, len(lines)) if not lines[at].startswith("|"))
    print(new, flush=True)
    table = {tuple(line.split("|")[1:4]): line for line in [*lines[start:end], new]}
    PAGE.write_text("\n".join([*lines[:start], *table.values(), *lines[end:], ""]), "utf-8")


def _line(row):
    cells = [row.work, row.size, instruction_set(), _time(row.ours.seconds)]
    cells += [f"{row.ours.peak_mb:,.0f}", row.baseline]
    ratio = row.theirs and row.theirs.seconds / row.ours.seconds
    cells += [_time(row.theirs.seconds), f"{_number(ratio)}×"] if ratio else ["", ""]
    target, met = "", True
    if row.ratio:
        target, met = f"{row.ratio:,g}×", ratio >= row.ratio
    elif row.limit_s:
        target, met = _time(row.limit_s), row.ours.seconds <= row.limit_s
    return f"| {' | '.join([*cells, target + ', **missed**' * (not met)])} |"


def _time(seconds):
    return f"{_number(seconds * 1000)} ms" if seconds < 0.1 else f"{_number(seconds)} s"


def _number(value):
    return f"{float(f'{value:.3g}'):,.10g}"
