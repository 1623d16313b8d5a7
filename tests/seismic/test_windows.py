import numpy as np
import pytest

from tests.seismic.signals import LP, START, VT, encoded, event_trace
from volclass.seismic.event_files import EventReader
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import TAPERED_SHARE


@pytest.mark.parametrize("rate_hz", [100, 200, 250])
@pytest.mark.parametrize("centre_hz", [VT, LP])
def test_windows_agree_with_a_plain_obspy_chain(rate_hz, centre_hz):
    recording = event_trace(rate_hz, onset_s=15.5, length_s=50, centre_hz=centre_hz)
    (cut,) = EventReader(WindowSettings(), onset_s=15.5).cut(encoded(recording))
    recording.detrend().taper(0.05).filter("bandpass", freqmin=1, freqmax=25, zerophase=True)
    recording.resample(50, window=None).trim(START + 15, START + 34.98).taper(TAPERED_SHARE)
    assert np.std(cut.samples - recording.data) < 0.01 * np.std(recording.data)
