"""Typed records: folders whose files are named once, and read when they are first asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

from volclass.core.files import read_json, replacing, write_json, write_text
from volclass.core.settings import Settings

# A run with nothing to do reads only JSON, and need not wait for pandas.
if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Content = TypeVar("Content")
Fields = TypeVar("Fields", bound=Settings)


class Record:
    """Its subclasses declare a `File` for each thing that the folder holds."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)

    def path(self, field: str) -> Path:
        file: File[Any] = getattr(type(self), field)
        return self.folder / file.name

    def has(self, field: str) -> bool:
        return self.path(field).exists()

    def save(self, **contents: Any) -> None:
        for field, content in contents.items():
            getattr(type(self), field).write(content, self.path(field))
            vars(self).pop(field, None)


class Location:
    """The path of a file or folder in the record that other code reads and writes."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, record: Record, owner: type) -> Path:
        return record.folder / self._name


class File(ABC, Generic[Content]):
    def __init__(self, name: str) -> None:
        self.name = name

    def __set_name__(self, owner: type, field: str) -> None:
        self._field = field

    @overload
    def __get__(self, record: None, owner: type) -> Self: ...
    @overload
    def __get__(self, record: Record, owner: type) -> Content: ...
    def __get__(self, record: Record | None, owner: type) -> Self | Content:
        if record is None:
            return self
        content = vars(record)[self._field] = self.read(record.folder / self.name)
        return content

    @abstractmethod
    def read(self, path: Path) -> Content: ...

    @abstractmethod
    def write(self, content: Content, path: Path) -> None: ...


class Table(File["pd.DataFrame"]):
    """Parquet or, for people to open, CSV, in which all but the `text` columns are numbers."""

    def __init__(self, name: str, index: Sequence[str] = (), text: Sequence[str] = ()) -> None:
        super().__init__(name)
        self._index, self._text = list(index), [*index, *text]

    def read(self, path: Path) -> "pd.DataFrame":
        import pandas as pd

        if path.suffix == ".parquet":
            table = pd.read_parquet(path)
        else:
            from volclass.core.tables import read_table

            found = read_table(path, {}, self._text[:1])
            numbers = {name: found.numbers(name) for name in found.cells if name not in self._text}
            table = found.cells.assign(**numbers).reset_index(drop=True)
        return table.set_index(self._index) if self._index else table

    def write(self, content: "pd.DataFrame", path: Path) -> None:
        from volclass.core.output import write_table

        table = content.rename_axis(self._index).reset_index() if self._index else content
        write_table(table, path)


class Array(File["np.ndarray"]):
    """Mapped into memory, so that only the rows that are used are read."""

    def read(self, path: Path) -> "np.ndarray":
        import numpy as np

        return np.asarray(np.load(path, mmap_mode="r"))

    def write(self, content: "np.ndarray", path: Path) -> None:
        import numpy as np

        with replacing(path) as draft:
            np.save(draft, content)


class Arrays(File[dict[str, "np.ndarray"]]):
    def read(self, path: Path) -> dict[str, "np.ndarray"]:
        import numpy as np

        with np.load(path) as saved:
            return dict(saved)

    def write(self, content: dict[str, Any], path: Path) -> None:
        import numpy as np

        with replacing(path) as draft:
            np.savez(draft, **content)


class Json(File[Any]):
    def read(self, path: Path) -> Any:
        return read_json(path)

    def write(self, content: Any, path: Path) -> None:
        write_json(content, path)


class Summary(File[Fields]):
    """JSON that holds typed fields."""

    def __init__(self, name: str, fields: type[Fields]) -> None:
        super().__init__(name)
        self._fields = fields

    def read(self, path: Path) -> Fields:
        return self._fields.model_validate_json(path.read_bytes())

    def write(self, content: Fields, path: Path) -> None:
        write_text(content.model_dump_json(indent=2) + "\n", path)


class Text(File[str]):
    def read(self, path: Path) -> str:
        return path.read_text(encoding="utf-8").strip()

    def write(self, content: str, path: Path) -> None:
        write_text(content + "\n", path)
