"""Commands that should answer at once, from start to exit."""

from benchmarks.speed.agreement import study
from benchmarks.speed.measure import Row, command
from volclass.ash.sources import find_images


def rows(inputs):
    output, ratings = ["-o", inputs.scratch / "out.csv"], inputs.ratings
    if ratings is None:
        (ratings := inputs.scratch / "synthetic/ratings.csv").parent.mkdir(exist_ok=True)
        table, classes = study(5, 20, 10, list("abcdef")).table, list("abcdef")
        table.assign(**(50 + 50 * table[classes]).round()).to_csv(ratings, index=False)
    image = find_images([inputs.ash])[0].path
    for work, size, arguments, limit_s in [
        ("volclass --help", "", [], 0.3),
        ("labels soft", ratings.parent.name, [ratings, "--scale", "0,100", *output], 1.5),
        ("ash features", "One image", [image, *output], 1.5),
    ]:
        words = work.removeprefix("volclass ").split()
        ours = command("volclass", *words, *arguments, repeats=4)
        yield Row(f"`{work}`", size, ours, limit_s=limit_s)
