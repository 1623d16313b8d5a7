"""How well a study's raters agree, and who among them stands apart."""

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.labels.agreement import agreement_table
from volclass.labels.classical import classical_table
from volclass.pipeline.project import Project
from volclass.pipeline.studies import study_ratings


def run(project: Project, name: str) -> None:
    ratings, folder = study_ratings(project, name), project.study_dir(name, "agreement")
    table = agreement_table(ratings, project.params.agreement.bootstrap_draws, project.params.seed)
    write_table(table, folder / "agreement.csv")
    write_table(classical_table(ratings), folder / "classical.csv")
    medians = table.groupby("class", sort=False)["icc_average"].median().dropna()
    listed = ", ".join(f"{label} {median:.2f}" for label, median in medians.items())
    say(f"{name}: median ICC(2,k) is {listed or 'undefined'}.")
