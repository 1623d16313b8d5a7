"""The one class that people gave an item, or a family of repeating earthquakes."""

import numpy as np
import pandas as pd

from volclass.core.labelled import class_key


def leading_classes(labels: pd.DataFrame, own: pd.Series | None = None) -> pd.Series:
    """By item, from a probability for each class. A tie is no label, unless its `own` is in it.

    >>> leading_classes(pd.DataFrame({"LP": [0.5, 0.4], "VT": [0.5, 0.6]}, [*"ab"])).to_dict()
    {'b': 'VT'}
    """
    is_top = labels.ge(labels.max(axis=1) - 1e-6, axis=0)
    if own is not None:
        keys = own.reindex(labels.index, fill_value="").map(class_key).to_numpy(str)
        is_own = is_top & (keys[:, None] == labels.columns.map(class_key).to_numpy(str))
        is_top = is_top.mask(is_own.any(axis=1), is_own, axis=0)
    rows, classes = np.nonzero((is_top := is_top[is_top.sum(axis=1) == 1]).to_numpy())
    return pd.Series(is_top.columns[classes], is_top.index[rows], dtype=str)


def family_labels(given: pd.Series, families: pd.Series) -> pd.Series:
    """For each member of a family, the label that its labelled members have, if they all agree.

    Both are by item. An item may have been `given` several labels.

    >>> families = pd.Series(["F", "F", "G", "G", ""], [*"abcde"])
    >>> family_labels(pd.Series(["LP", "LP", "VT", "VT"], [*"acce"]), families).to_dict()
    {'a': 'LP', 'b': 'LP'}
    """
    families = families[families.fillna("") != ""]
    members = given.groupby(families.reindex(given.index).to_numpy())
    return families.map(members.first()[members.nunique() == 1]).dropna().astype(str)
