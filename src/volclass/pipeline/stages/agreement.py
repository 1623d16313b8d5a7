"""How well a study's raters agree, and who among them stands apart."""

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.labels.agreement import agreement_table, pooled_alphas
from volclass.labels.classical import classical_table
from volclass.labels.screening import screen_raters, without_flagged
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
    if "krippendorff_alpha" in table:
        alpha = pooled_alphas(ratings)["alpha"].dropna()
        found = f"{alpha.iloc[-1]:.2f}" if alpha.size else "undefined"
        say(f"{name}: Krippendorff's alpha of the votes is {found}.")
    raters = screen_raters(ratings)
    write_table(raters, folder / "raters.csv")
    write_table(agreement_table(without_flagged(ratings, raters)), folder / "without_flagged.csv")
    if flagged := raters.loc[raters["rater_concern"] != "", "rater"].nunique():
        say(f"Raters who look careless or reversed: {flagged}. They still count; see the report.")
