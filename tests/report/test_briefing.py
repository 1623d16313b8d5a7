import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, norm

from tests.report.activities import CHANNEL, at, events, noise, rsam, spans, steady, tremor
from volclass.report.briefing import write_briefing
from volclass.report.briefing_text import findings
from volclass.report.situation import Situation
from volclass.report.timeline import timeline
from volclass.report.trends import rank_sum_score
from volclass.seismic.activity import Activity

EIGHT_DAYS = spans(S00=[(0, 192)], S01=[(0, 192)])


def said(table=None, **fields):
    fields = {"spans": EIGHT_DAYS} | fields | ({} if table is None else {"events": table})
    return {finding.subject: finding for finding in findings(Situation(Activity(**fields)))}


def test_a_rise_is_put_down_to_the_type_that_rose():
    high, low = steady(0, 192, 2), steady(168, 192, 4)
    types = ["high"] * len(high) + ["low"] * len(low)
    found = said(events(np.r_[high, low], frequency_type=types))
    assert "144 events in the last 24 hours to 2024-03-09 00:00 UTC" in found["Rate"].text
    assert "against 48 a day in the 7 days before" in found["Rate"].text
    assert "risen, to 3 times" in found["Rate"].text and found["Rate"].notable
    assert "Low frequency rose from 0 to 96 a day" in found["Types"].text
    assert "High frequency" not in found["Types"].text and "provisional" in found["Types"].text


def test_an_outage_is_no_lull():
    found = said(
        events(np.r_[steady(0, 170, 6), steady(188, 192, 6)]),
        spans=spans(S00=[(0, 170), (188, 192)]),
    )
    assert "of which 6 hours were recorded: 144 a day, against 144" in found["Rate"].text
    assert "no clear change" in found["Rate"].text
    assert "S00 recorded 25%" in found["Stations"].text


def test_a_catalogue_is_counted_whole_however_few_its_waveforms():
    table = events(steady(0, 192, 2), found_by="catalogue")
    assert "48 events in the last 24" in said(table, spans=spans(S00=[(10, 12)]))["Rate"].text


def test_a_burst_in_the_last_hour_is_not_lost_in_the_day():
    found = said(events(np.r_[steady(0, 192, 10), steady(191, 192, 25)]))["Rate"]
    assert "It is rising now: 35 of them came in the last hour" in found.text and found.notable


@pytest.mark.parametrize(("level", "named"), [(0.01, True), (0.5, False)])
def test_a_sensor_that_has_gone_quiet_is_named(level, named):
    up = spans(S00=[(0, 192)])
    found = said(spans=up, rsam=rsam(up, lambda hours: np.where(hours > 190, level, 1)))["Stations"]
    assert ("dead sensor: S00" in found.text) == found.notable == named


def test_a_station_that_stopped_is_named_and_the_smaller_network_too():
    text = said(events(steady(0, 192, 1)), spans=spans(S00=[(0, 192)], S01=[(0, 168)]))["Stations"]
    assert "No waveforms from 1 of 2: S01 since 2024-03-08 00:00" in text.text
    assert "fewer small events" in text.text


def test_a_near_station_that_comes_back_is_no_growth():
    hours = steady(0, 192, 2)
    grown = np.where(hours > 168, 30.0, 10.0)
    table = events(
        hours, amplitude=grown, amplitude_channel=np.where(hours > 168, "XX.S01..HHZ", CHANNEL)
    )
    text = said(table)["Amplitudes"].text
    assert text.startswith("Growing: the median is 30 µm/s, against 10 µm/s")
    text = said(table, spans=spans(S00=[(0, 192)], S01=[(168, 192)]))["Amplitudes"].text
    assert text.startswith("No trend is given, since S01")


@pytest.mark.parametrize("recorded", [[(0, 177)], [(177, 192)]], ids=["stops", "starts"])
def test_a_station_that_stops_or_starts_changes_no_type_and_founds_no_family(recorded):
    after = (hours := steady(0, 192, 10)) > 177
    table = events(
        hours, frequency_type=np.where(after, "low", "high"), family=np.where(after, "split", "old")
    )
    found = said(table)
    assert "Low frequency rose from 0 to 150 a day" in found["Types"].text
    assert found["Families"].text.endswith("New: split (150 events).")
    found = said(table, spans=spans(S00=[(0, 192)], S01=recorded))
    assert (
        "No trend is given for low frequency and high frequency, since S01" in found["Types"].text
    )
    assert "1 may only seem new, since S01" in found["Families"].text
    assert not found["Types"].notable and not found["Families"].notable


@pytest.mark.parametrize(
    "disturbed",
    [
        {"spans": spans(S00=[(0, 192)], S01=[(0, 186)])},
        {"spans": spans(S00=[(0, 192)], S01=[(0, 100)])},
        {"spans": spans(**{f"S0{n}": [(0, 192 if n < 7 else 168)] for n in range(8)})},
        {"tremor": tremor((186, 192))},
        {"rsam": rsam(EIGHT_DAYS, lambda hours: np.where(hours >= 168, 2, 1))},
    ],
    ids=["part of now", "long down", "one of eight", "tremor", "background"],
)
def test_a_real_swarm_is_told_in_spite_of_a_disturbance(disturbed):
    high, low = steady(0, 192, 2), steady(168, 192, 8)
    swarm = np.r_[high, low * 0] == 0
    columns = {"frequency_type": ("low", "high"), "amplitude": (30, 10), "family": ("young", "")}
    table = events(np.r_[high, low], **{k: np.where(swarm, *both) for k, both in columns.items()})
    found = said(table, **disturbed)
    assert "Low frequency rose from 0 to 192 a day" in found["Types"].text
    assert found["Amplitudes"].text.startswith("Growing") and found["Families"].notable
    assert "risen, to 5 times" in found["Rate"].text and "unsure" not in found["Rate"].text


def test_a_rise_of_rsam_at_the_one_station_left_is_no_confirmed_tremor():
    lone = tremor((180, 181)).assign(stations=1)
    found = said(tremor=lone, spans=spans(S00=[(0, 192)], S01=[(0, 177)]))["Tremor"]
    assert found.text.startswith("No confirmed episode") and "raised for 1 hour" in found.text
    assert not found.notable and said(tremor=lone, spans=spans(S00=[(0, 192)]))["Tremor"].notable


@pytest.mark.parametrize(
    ("cause", "fields"),
    [
        ("tremor", {"tremor": tremor((172, 192))}),
        ("the raised background", {"rsam": rsam(EIGHT_DAYS, lambda h: np.where(h >= 172, 4, 1))}),
    ],
)
def test_noise_that_hides_the_small_events_is_no_growth_and_no_lull(cause, fields):
    hours = steady(0, 192, 20)
    sizes = np.resize([10, 10, 25], len(hours))
    table = events(hours, amplitude=sizes)[(hours < 172) | (sizes > 10)]
    assert "has fallen" in said(table)["Rate"].text and said(table)["Amplitudes"].notable
    found = said(table, **fields)
    assert f"need not be a lull, since {cause} hides" in found["Rate"].text
    assert f"No trend is given for high frequency, since {cause}" in found["Types"].text
    assert found["Amplitudes"].text.startswith(f"No trend is given, since {cause}")


def test_drumbeats_that_merge_into_tremor_are_a_rise_of_their_type():
    table = events(np.r_[steady(0, 190, 2), steady(190, 192, 300)], family="drum")
    found = said(table, tremor=tremor((190, 192)))["Types"]
    assert "High frequency rose from 48 to 644 a day" in found.text and found.notable


def test_clipped_amplitudes_are_lower_bounds_and_more_of_them_is_growth():
    def told(late_share, early_share):
        hours = steady(0, 192, 10)
        clipped = np.arange(len(hours)) % 10 < 10 * np.where(hours > 168, late_share, early_share)
        sizes = np.where(clipped, 2048, np.random.default_rng(0).uniform(100, 2000, len(hours)))
        return said(events(hours, amplitude=sizes, clipped=clipped))["Amplitudes"].text

    assert "at least" not in told(0, 0)
    text = told(0.1, 0)
    assert text.startswith("Growing") and "largest was at least 2,048 µm/s" in text
    assert "24 of 240, against 0 of 1,680" in text and "Energy came to at least" in text
    assert told(1, 1).startswith("Most clip, so growth would not show: the median is at least")


def test_a_few_magnitudes_do_not_displace_the_amplitudes_of_the_periods_compared():
    detected, later = steady(0, 192, 2), steady(200, 300, 10)
    located = np.r_[np.arange(len(detected)) % 10 == 0, np.ones(len(later), bool)]
    table = events(np.r_[detected, later], found_by=np.where(located, "catalogue", "trigger"))
    table["magnitude"] = np.where(located, 1, np.nan)
    table.loc[len(detected) :, "amplitude"] = np.nan
    assert "Amplitudes" in said(table)
    assert timeline(Situation(Activity(table, spans=EIGHT_DAYS))).data["otherSize"]
    assert "rests on 5 of the 48" in said(table.assign(amplitude=np.nan))["Magnitudes"].text


@pytest.mark.parametrize("date", ["1970-01-01", "2004-07-16", "2106-02-07"])
def test_a_record_with_a_wrong_date_is_named_and_changes_nothing_else(date, tmp_path):
    hour = (pd.Timestamp(date, tz="UTC") - at(0)) / pd.Timedelta("1h")
    recorded = spans(S00=[(0, 192), (hour, hour + 0.1)], S01=[(0, 192)])
    table = events(np.r_[steady(0, 192, 2), hour + 0.05], amplitude=5, duration_s=9)
    assert said(table, spans=recorded) == said(table[table["time"].dt.year == 2024])
    write_briefing(Activity(table, rsam(recorded), spans=recorded), page := tmp_path / "page.html")
    text = page.read_text(encoding="utf-8")
    assert f"must be wrong: {CHANNEL} on {date}." in text and "Data from 2024-03-01" in text


def test_a_swarm_that_adds_small_events_is_not_said_to_shrink():
    usual, swarm = steady(0, 192, 2), steady(168, 192, 8)
    sizes = np.r_[np.full(len(usual), 10), np.full(len(swarm), 5)]
    text = said(events(np.r_[usual, swarm], amplitude=sizes, duration_s=9))["Amplitudes"].text
    # Four times the events at half the amplitude add as much energy again.
    assert text.startswith("More small events") and "to 2 times the earlier rate" in text


def test_a_type_does_not_fall_because_fewer_events_were_measured():
    hours = steady(0, 192, 10)
    text = said(events(hours, frequency_type=np.where(hours < 170, "low", "")))["Types"].text
    assert "fell" not in text and "not compared" in text


def test_the_rank_sum_score_is_scipys():
    first, second = np.random.default_rng(0).normal([[0.4], [0]], 1, (2, 40)).round(1)
    expected = mannwhitneyu(first, second, use_continuity=False, alternative="greater").pvalue
    assert norm.sf(rank_sum_score(pd.Series(first), pd.Series(second))) == pytest.approx(expected)


def test_a_family_is_new_only_if_it_never_occurred_before():
    hours = steady(0, 400, 1)
    family = np.select([hours < 3, hours > 395, hours > 390], ["old", "young", "old"], "")
    text = said(events(hours, family=family), spans=spans(S00=[(0, 400)]))["Families"].text
    assert text.startswith("10 of the 24 events") and text.endswith("New: young (5 events).")


def test_tremor_that_goes_on_and_a_slow_rise_of_rsam_are_both_told():
    levels = rsam(EIGHT_DAYS, lambda hours: np.where(hours >= 168, 2, 1))
    assert "Going on since 2024-03-08 22:00" in said(tremor=tremor((190, 192)))["Tremor"].text
    text = said(tremor=tremor((10, 12)), rsam=levels)["Tremor"].text
    assert "No episode in the last 24 hours" in text and "is 2 times that of the 7 days" in text


HOURS = st.floats(0, 3000) | st.floats(0, 0.2)


@settings(max_examples=40)
@given(
    st.lists(HOURS, max_size=12), st.lists(st.tuples(HOURS, HOURS), max_size=3), st.integers(0, 12)
)
def test_any_record_is_told_without_nonsense(hours, stretches, detected):
    found_by = np.where(np.arange(len(hours)) < detected, "trigger", "catalogue")
    table = events(hours, found_by=found_by)
    recorded = spans(S00=[(start, start + length + 1e-3) for start, length in stretches])
    situation = Situation(Activity(table, spans=recorded))
    words = " ".join(finding.text for finding in findings(situation)).split()
    assert words and not {"nan", "inf"} & set(words)
    assert situation.is_empty or timeline(situation).data["types"]


@pytest.fixture
def opened(browser, tmp_path):
    """On a phone-sized screen, far from UTC. Any error or request for another file fails."""
    page = browser.new_page(viewport={"width": 375, "height": 700}, timezone_id="Pacific/Auckland")
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent.url))

    def open_briefing(activity):
        write_briefing(activity, tmp_path / "briefing.html")
        page.goto((tmp_path / "briefing.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield open_briefing
    page.close()
    assert not faults


def bars(page):
    found = page.evaluate("timeline.data.filter(t => t.type == 'bar').map(t => [t.x, t.y])")
    return sum(pd.Series(counts, pd.to_datetime(starts)) for starts, counts in found)


def test_the_timeline_counts_every_event_and_bins_anew_when_zoomed(opened):
    recorded, tag = spans(S00=[(0, 20), (21, 48)]), "<a href='x'></script>"
    table = events(steady(0, 48, 12), family=tag).assign(label=tag, LP=0.1, unfamiliar=False)
    table[tag], table["clipped"] = 0.9, table["amplitude"] == table["amplitude"].max()
    page = opened(
        Activity(
            table,
            rsam(recorded),
            tremor((3, 5)),
            recorded,
            noise,
            (tag, "LP"),
            model="linear, version 7",
        )
    )
    assert "linear, version 7" in page.inner_text("header")
    symbols = page.evaluate("timeline.data.flatMap(t => t.marker?.symbol)")
    assert symbols.count("triangle-up") == 1
    assert page.locator("img").count() >= 4 and not page.locator("#timeline a").count()
    assert bars(page).sum() == 576 and bars(page)["2024-03-01 05:00"] == 12
    assert "Mar 1, 2024" in page.text_content(".xaxislayer-above")
    page.get_by_role("button", name="Hour").click()
    assert bars(page)["2024-03-02 23:00":].tolist()[:8] == [0, 0, 1, 0, 0, 0, 0, 1]

    page.get_by_role("button", name="All").click()
    (panel := page.locator(".nsewdrag").first).scroll_into_view_if_needed()
    box = panel.bounding_box()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 50, steps=3)
    page.mouse.up()
    page.get_by_text("Events per 10 minutes").wait_for()
    assert abs(bars(page).index[0] - pd.Timestamp("2024-03-02")) < pd.Timedelta("30min")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("timeline.layout.height") <= 831


def test_a_catalogue_alone_and_a_quiet_record_and_nothing_each_give_a_page(opened):
    unmeasured = {"amplitude": np.nan, "frequency_index": np.nan, "frequency_type": ""}
    table = events(steady(0, 96, 1), found_by="catalogue", amplitude_channel="", **unmeasured)
    page = opened(Activity(table.assign(magnitude=np.arange(96) / 50)))
    assert "The largest was M 1.9" in page.inner_text("dl") and bars(page).sum() == 96
    assert "No events in the last" in opened(Activity(spans=EIGHT_DAYS)).inner_text("dl")
    assert "no events and no waveforms" in opened(Activity()).inner_text("dl")


def test_false_labels_in_a_swarm_are_not_taken_for_a_rise_of_their_class():
    def types(lps_an_hour):
        parts = {
            "VT": np.r_[steady(0, 168, 1), steady(168, 192, 45)],
            "LP": steady(168, 192, lps_an_hour),
        }
        labels = pd.concat({name: pd.Series(hours) for name, hours in parts.items()}).sort_values()
        table = events(labels).assign(label=labels.index.get_level_values(0), unfamiliar=False)
        one_in_ten_wrong = np.array([[[0.9, 0.1], [0.1, 0.9]]])
        return said(table, classes=("LP", "VT"), confusions=one_in_ten_wrong)["Types"].text

    assert types(5).startswith("120 LP (0–")
    assert "LP rose from 0 to 120 a day, though mislabelled events" in types(5)
    assert "LP rose from 0 to 480 a day." in types(20)


def test_waveforms_that_outlast_a_catalogue_are_no_lull():
    found = said(events(steady(0, 150, 5), found_by="catalogue"))["Rate"].text
    assert "where the catalogue ends" in found and "no clear change" in found
