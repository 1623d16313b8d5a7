from volclass.core.files import find_files


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    for name in ("data/VT/a.sac", "elsewhere/b.sac"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    data = tmp_path / "data"
    (data / "LP").symlink_to(tmp_path / "elsewhere")
    (data / "VT/all").symlink_to(data)
    (tmp_path / "elsewhere/back").symlink_to(data)
    assert find_files([data]) == [data / "LP/b.sac", data / "VT/a.sac"]
