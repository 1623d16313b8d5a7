import pytest

from volclass.core.fingerprint import fingerprint

SOURCES = {
    "stage.py": '''
from jinja2 import PackageLoader
from scipy.special import softmax
from scipy.stats import zscore
from volclass import tables
from volclass.shapes import Child, Square

SCALE = 2
UNUSED = 3

def run(size=1):
    """Words."""
    from volclass.tables import late as renamed

    match Square():
        case Square(matched=1):
            pass
    return softmax(Square().area() * SCALE), tables.first(), renamed(), Child(), page(), pick()

def pick():
    return getattr(Square(), "by_string")

def page():
    return PackageLoader("volclass")

def neighbour():
    return zscore(4)
''',
    "tables.py": """
print("on import")

try:
    LIMIT = 5
except ImportError:
    pass

def first(): return "first"
def second(): return "second"
def late(): return "late"
""",
    "shapes.py": """
from torch.nn import Module
from volclass.limits import LIMIT

class Square:
    def __init__(self): self.side = "constructed"
    def area(self): return self._inner() + LIMIT
    def _inner(self): return "inner"
    def perimeter(self): return "uncalled"
    def by_string(self): return "looked up"
    def matched(self): return "pattern"
    def shown(self): return "in a template"
    def _aliased(self): return "aliased"
    alias = property(_aliased)
    @field_serializer("side")
    def _dump(self): return "serialised"

class Parent(Module):
    def forward(self): return "parent"

class Child(Parent):
    def forward(self): return "overridden"
""",
    "limits.py": "if True:\n    LIMIT = 'conditional'\n",
    "templates/page.html": "<b>{{ square.shown() }}</b>",
}


def written(folder, old="", new=""):
    assert any(old in text for text in SOURCES.values())
    for name, text in SOURCES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace(old, new) if old else text)
    return folder


def changes(tmp_path, old, new, root="volclass.stage:run"):
    folders = written(tmp_path / "before"), written(tmp_path / "after", old, new)
    return len({fingerprint(root, package=folder) for folder in folders}) == 2


@pytest.mark.parametrize(
    "word",
    [
        *("first", "late", "on import", "constructed", "inner", "looked up", "pattern"),
        *("in a template", "aliased", "serialised", "overridden"),
    ],
)
def test_code_that_can_run_counts(tmp_path, word):
    assert changes(tmp_path, f'"{word}"', '"other"')


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE = 2", "SCALE = 3"),
        ("size=1", "size=2"),
        ("scipy.special", "torch"),
        ("'conditional'", "0"),
        ("<b>", "<i>"),
    ],
)
def test_constants_defaults_libraries_and_templates_count(tmp_path, old, new):
    assert changes(tmp_path, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Words.", "Others."),
        ("SCALE = 2", "SCALE = (\r\n    2  # Why.\r\n)"),
        ("UNUSED = 3", "UNUSED = 4"),
        ("zscore(4)", "zscore(5)"),
        ("scipy.stats", "other"),
        ('"second"', '"other"'),
        ('"uncalled"', '"other"'),
    ],
)
def test_wording_layout_and_neighbours_do_not(tmp_path, old, new):
    assert not changes(tmp_path, old, new)


def test_a_root_may_name_methods_and_must_exist(tmp_path):
    assert changes(tmp_path, '"uncalled"', '"other"', "volclass.shapes:Square.perimeter")
    with pytest.raises(LookupError, match="has no absent"):
        fingerprint("volclass.stage:absent", package=tmp_path / "before")
