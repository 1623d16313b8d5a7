"""Cross-validate XGBoost on the features, and refit it on everything."""

from volclass.pipeline.modelling.folders import skip_model
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    folder = project.model_dir(name, "xgboost")
    if obstacle := SplitSummary.load(project, name).obstacle:
        return skip_model(folder, obstacle)

    from volclass.pipeline.modelling.tree_training import train_trees

    return train_trees(project, name, folder)
