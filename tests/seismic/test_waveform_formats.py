import bz2
import gzip
import io
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy import Stream, Trace
from pymseed import MS3TraceList

from tests.seismic.signals import START, encoded, event_trace, measured
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.seismic.waveform_formats import read_traces

EVENT = event_trace()
RIGHT = measured(encoded(EVENT))


def miniseed_3():
    traces = MS3TraceList()
    traces.add_data("FDSN:XX_AAA__H_H_Z", EVENT.data, "i", 100, starttime_seconds=START.timestamp)
    return b"".join(traces.generate(max_record_length=512, format_version=3))


def seisan():
    """Version 7 from Linux: Fortran records, with twelve lines of header and one channel."""
    channel = f"AAA  S  Z124  61  3  1 12  0  0.000  100.00 {EVENT.stats.npts:6d}"
    lines = [f"{1:33d}".ljust(80), *[" " * 80] * 11, channel.ljust(1040)]
    records = [*(line.encode() for line in lines), EVENT.data.astype("<i4").tobytes()]
    return b"".join(struct.pack(f"<i{len(r)}si", len(r), r, len(r)) for r in records)


def written(tmp_path, format):
    if format in (own := {"SEISAN": seisan, "MSEED3": miniseed_3}):
        (file := tmp_path / "event").write_bytes(own[format]())
    else:
        file = tmp_path / {"Q": "event.QHD", "SLIST": "event.txt"}.get(format, "event")
        EVENT.copy().write(str(file), format)
    return file


SELF_CONTAINED = ["MSEED", "MSEED3", "SAC", "SEISAN", "SACXY", "SH_ASC", "SLIST", "TSPAIR"]


@pytest.mark.parametrize("format", [*SELF_CONTAINED, "GSE2", "Q", "AH"])
def test_every_format_gives_the_same_features(tmp_path, format, capsys):
    file = written(tmp_path, format)
    (row,) = seismic.features([tmp_path])[RIGHT.index].to_numpy()
    np.testing.assert_allclose(row, RIGHT, rtol=1e-3, atol=1e-3)
    assert "Left out" not in capsys.readouterr().err
    if format in SELF_CONTAINED:
        np.testing.assert_array_equal(measured(file.read_bytes()), row)


@pytest.mark.parametrize("format", sorted({*SELF_CONTAINED, "GSE2"} - {"SACXY"}))
@pytest.mark.parametrize("share", [0.31, 0.5, 0.98])
def test_a_truncated_file_is_named_as_such(tmp_path, format, share):
    content = (file := written(tmp_path, format)).read_bytes()
    file.write_bytes(content[: int(share * len(content)) | 1])
    with pytest.raises(InputError, match=r"event[.txt]*: .*truncated"):
        seismic.features([file])


@pytest.mark.parametrize("format", ["MSEED", "MSEED3", "SAC", "SEISAN"])
@pytest.mark.parametrize(("packer", "suffix"), [(gzip, "gz"), (bz2, "BZ2")])
def test_a_compressed_file_gives_what_it_holds(tmp_path, format, packer, suffix):
    content = packer.compress((plain := written(tmp_path, format)).read_bytes())
    (packed := tmp_path / f"event.wave.{suffix}").write_bytes(content)
    found = seismic.features([packed])
    assert found.equals(seismic.features([plain]))
    np.testing.assert_array_equal(measured(content), found[RIGHT.index].iloc[0])
    assert read_traces(packed) == read_traces(plain)
    packed.write_bytes(content[:-20])
    with pytest.raises(InputError, match=f"{packed.name}: .*truncated"):
        seismic.features([packed])


def test_a_compressed_event_is_held_to_the_limit_and_unpacked_once():
    with pytest.raises(InputError, match="unpacks to more than the limit of 32 MB"):
        measured(huge := gzip.compress(bytes(33 * 2**20), 1))
    with pytest.raises(InputError, match="Unpack it first"):
        measured(gzip.compress(huge))


def test_records_of_two_lengths_are_not_taken_for_truncation(tmp_path):
    EVENT.slice(endtime=START + 30).write(file := tmp_path / "event", "MSEED", reclen=4096)
    both = file.read_bytes() + encoded(EVENT.slice(START + 30.01))
    assert len(both) % 4096
    np.testing.assert_array_equal(measured(both), RIGHT)


def test_bytes_cannot_name_another_file_or_be_unpickled(tmp_path):
    (samples := tmp_path / "w").write_bytes(EVENT.data.astype(">i4").tobytes())
    start_s, folder = START.timestamp, str(tmp_path)[-64:]
    line = (
        f"AAA    HHZ      {start_s:17.5f} {1:8d} {1:8d} {2024061:8d} {start_s + 39.99:17.5f} "
        f"{4000:8d} {100:11.7f} {1:16.6f} {1:16.6f} -      - s4 - {folder:64} {samples.name:32} "
        f"{0:10d} {-1:8d} {'-':17}\n"
    )
    (css := tmp_path / "event.wfdisc").write_text(line.replace(f"{folder:64}", f"{'.':64}"))
    np.testing.assert_array_equal(measured(css), RIGHT)
    marker = tmp_path / "ran"

    class Touches:
        def __reduce__(self):
            return marker.touch, ()

    (pickled := tmp_path / "p").write_bytes(pickle.dumps([Stream([EVENT]), Touches()], protocol=2))
    header = written(tmp_path, "Q").read_bytes()
    for source in (line.encode(), header, pickled.read_bytes(), pickled, str(css).encode()):
        with pytest.raises(InputError, match="not in a waveform format"):
            measured(source)
    assert not marker.exists()


@pytest.mark.parametrize("make", [miniseed_3, seisan, lambda: gzip.compress(seisan(), mtime=0)])
@given(st.integers(0, 2500), st.binary(min_size=1, max_size=8))
def test_damaged_bytes_give_features_or_a_message(make, at, junk):
    content = bytearray(make())
    content[at : at + len(junk)] = junk
    try:
        assert np.isfinite(measured(bytes(content))).all()
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize("channel", ["SHZ", "S Z", "Z"])
@pytest.mark.parametrize("second", ["i4", "f4"])
@pytest.mark.parametrize("record_length", [512, 4096])
def test_miniseed_is_read_as_obspy_reads_it(channel, second, record_length):
    """Whatever its codes, and if its records change their encoding or length partway."""
    trace, file = Trace(EVENT.data.astype("i4"), EVENT.stats), io.BytesIO()
    trace.stats.channel = channel
    trace.slice(endtime=START + 9.99).write(file, "MSEED", reclen=512)
    rest = trace.slice(START + 10)
    Trace(rest.data.astype(second), rest.stats).write(file, "MSEED", reclen=record_length)
    found, truncated = read_traces(file.getvalue())
    assert not truncated and {one.id for one in found} == {trace.id}
    assert found[0].stats.starttime == START
    assert np.concatenate([one.data for one in found]).tolist() == trace.data.tolist()


def test_an_open_file_is_not_taken_for_a_list_of_its_lines():
    with pytest.raises(InputError, match="of type BytesIO, not a path"):
        seismic.features(io.BytesIO(encoded(EVENT)))
