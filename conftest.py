"""A small finished project, for the tests and docstring examples that need one."""

import shutil

import pytest

_NEED_DEMO = (
    "volclass.api.project.",
    "volclass.api.survey.",
    "volclass.api.arrivals.",
    "volclass.api.seismic.classify",
)
_STAGES = [
    "demo synthetic",
    *(f"{stage} demo-volcano" for stage in ("catalogue", "windows", "features", "batches")),
    "demo_ratings demo-volcano",
    *(f"{stage} demo-study" for stage in ("ratings", "agreement", "soft_labels")),
    "split demo-volcano",
    "train demo-volcano xgboost",
]


@pytest.fixture(scope="session")
def small_demo(tmp_path_factory):
    """The demo's earthquakes, as far as a model that is not published. Copy it to change it."""
    from volclass.api.project import init
    from volclass.pipeline.editing import set_params
    from volclass.pipeline.folder import Project
    from volclass.pipeline.records import Reports
    from volclass.pipeline.stages import run_stage

    root = init(tmp_path_factory.mktemp("small") / "demo").root
    sizes = {("demo", "synthetic"): {"events": 60, "particles": 24}, ("xgboost", "trees"): 10}
    set_params(root, sizes | {("ash",): {}, ("agreement", "bootstrap_draws"): 100})
    for stage in _STAGES:
        run_stage(Project(root), *stage.split())
    Reports.of(Project(root)).save(page="")
    return root


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(request):
    """An example runs in a temporary folder, which holds the project `demo` if it needs one."""
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path")
        if request.node.name.startswith(_NEED_DEMO):
            shutil.copytree(request.getfixturevalue("small_demo"), folder / "demo")
        request.getfixturevalue("monkeypatch").chdir(folder)
