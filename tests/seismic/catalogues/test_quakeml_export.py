import obspy
import pandas as pd
from obspy.io.quakeml.core import _validate

from volclass.seismic.catalogues.quakeml import write_quakeml
from volclass.seismic.catalogues.reading import read_catalogue


def test_the_export_is_valid_quakeml_that_obspy_reads(tmp_path):
    (tmp_path / "events.csv").write_text(
        "id,time,lat,lon,depth,mag\n007,2024-01-01T00:00:01.5,-39.3,175.5,4.5,1.2\n"
        "a <b> 100%,2024-01-02,,,,\nleft out,2024-01-03,,,,"
    )
    events = read_catalogue(tmp_path / "events.csv")
    classified = pd.DataFrame(
        {"event": events["event"][:2], "label": "L&P", "L&P": 0.75, "VT": 0.25, "unfamiliar": False}
    )
    write_quakeml(events, classified, path := tmp_path / "events.xml", synthetic=True)
    assert _validate(str(path))
    located, unlocated = obspy.read_events(path)
    assert (located.preferred_origin().depth, located.preferred_magnitude().mag) == (4500, 1.2)
    assert [comment.text for comment in unlocated.comments] == [
        *("label=L&P", "probability:L&P=0.7500", "probability:VT=0.2500"),
        *("unfamiliar=false", "synthetic_model=true"),
    ]
    assert list(read_catalogue(path)["time"]) == list(events["time"][:2])
