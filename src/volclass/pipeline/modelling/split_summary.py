"""What the split stage tells the stages after it."""

from volclass.core.files import write_text
from volclass.core.settings import Settings
from volclass.inference.card import GroupedBy
from volclass.pipeline.project import Project


class SplitSummary(Settings):
    synthetic: bool
    notes: tuple[str, ...]
    obstacle: str = ""
    """Why nothing can be trained, if that is so."""
    grouped_by: GroupedBy = "grain"
    data_hash: str = ""

    def save(self, project: Project, name: str) -> None:
        write_text(self.model_dump_json(indent=2), project.set_dir(name, "split") / "summary.json")

    @classmethod
    def load(cls, project: Project, name: str) -> "SplitSummary":
        return cls.model_validate_json(
            (project.set_dir(name, "split") / "summary.json").read_bytes()
        )
