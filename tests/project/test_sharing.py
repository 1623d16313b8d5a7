from volclass.api.project import init, share
from volclass.core.files import folder_hashes
from volclass.core.synthetic import mark_synthetic
from volclass.demo.volcano import write_volcano
from volclass.pipeline.folder import Project


def test_inputs_are_copied_whole_once_and_stay_marked_as_synthetic(tmp_path):
    write_volcano(volcano := tmp_path / "volcano", 30, 0)
    mark_synthetic(volcano)
    files = {name: volcano / f"{name}.csv" for name in ("catalogue", "stations")}
    root = init(tmp_path / "p", **files, waveforms=volcano / "waveforms", centre=(-20, -150)).root
    share(root)
    params = (root / "params.yaml").read_text()
    assert str(tmp_path) not in params and Project(root).set_is_synthetic("volcano")
    copied = root / Project(root).params.catalogues["volcano"].waveforms
    assert folder_hashes(copied) == folder_hashes(volcano / "waveforms")
    tracked = (root / "data/inputs.dvc").read_text()
    share(root)
    assert (root / "params.yaml").read_text() == params
    assert (root / "data/inputs.dvc").read_text() == tracked
