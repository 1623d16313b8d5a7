import shutil

import grimp
import pytest

from volclass.pipeline.fingerprint import PACKAGE, fingerprint

STAGES = sorted(file.stem for file in (PACKAGE / "pipeline/stages").glob("[a-z]*.py"))


def test_every_imported_module_is_in_a_stage_s_fingerprint():
    graph = grimp.build_graph("volclass", cache_dir=None)
    for stage in (f"volclass.pipeline.stages.{name}" for name in STAGES):
        files = {
            f"{m.partition('.')[2].replace('.', '/')}.py"
            for m in graph.find_upstream_modules(stage) - {"volclass.core.telemetry"}
        }
        assert {file for file in files if (PACKAGE / file).is_file()} <= set(
            fingerprint(stage).split()
        )


@pytest.mark.parametrize(
    ("edited", "stale", "fresh"),
    [
        ("ash/texture.py", "ash_features", ["vit", "windows", "soft_labels"]),
        ("labels/soft.py", "soft_labels", ["agreement", "windows", "ash_features"]),
        ("learn/vision/tuning.py", "vit", ["xgboost", "split"]),
        ("report/templates/page.css", "report", ["vit", "xgboost"]),
    ],
)
def test_an_edit_touches_only_the_stages_that_use_it(tmp_path, edited, stale, fresh):
    copy = shutil.copytree(
        PACKAGE, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("__pycache__")
    )
    with (copy / edited).open("a") as file:
        file.write("\n\n")
    modules = {name: f"volclass.pipeline.stages.{name}" for name in [stale, *fresh]}
    assert [n for n, m in modules.items() if fingerprint(m, copy) != fingerprint(m)] == [stale]
