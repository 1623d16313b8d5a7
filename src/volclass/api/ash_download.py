"""`volclass ash download`."""

import re
from pathlib import Path

import pandas as pd

from volclass.ash.volcashdb_download import download_particles
from volclass.core.errors import InputError

_SITE = "https://volcashdb.ipgp.fr"


def download(
    folder: Path,
    volcano: str | None = None,
    sample: str | None = None,
    limit: int | None = None,
    site: str | None = None,
) -> pd.DataFrame:
    """Fetch VolcAshDB's pictures with their labels and licence, and give the labels.

    `volcano` and `sample` keep the particles whose name contains them. A second call resumes.
    """
    site = site or _SITE
    if not site.startswith(("http://", "https://")):
        raise InputError(f"The site's address must begin with https://, unlike {site!r}.")
    # The site reads these as regular expressions.
    wanted = {"volc_name": volcano, "sample_code": sample}
    filters = {key: re.sub(r"([^\w -])", r"\\\1", text) for key, text in wanted.items() if text}
    return download_particles(Path(folder), site.rstrip("/").removesuffix("/api"), filters, limit)
