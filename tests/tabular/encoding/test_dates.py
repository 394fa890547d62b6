import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from ecoc.tabular import TableEncoder, Tally

DAYS = pd.Series(pd.to_datetime(["2024-01-02", "2024-01-31", None, "2024-03-05", "2023-12-25"]))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d %H:%M", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"),
        *("%B %d, %Y", "%d.%m.%y", "%b %d %Y", "%a, %d %b %Y %H:%M:%S +0000"),
    ],
)
def test_dates_are_days_and_weekdays_however_written(form):
    typed, stamps = pd.DataFrame({"sown": DAYS.dt.strftime(form)}), pd.DataFrame({"sown": DAYS})
    days = TableEncoder().fit_transform(pd.DataFrame({"sown": [8, 37, np.nan, 71, 0]}))
    expected = np.column_stack([days, DAYS.dt.day_of_week.to_numpy()[:, None] == np.arange(7)])
    for training, later in [(typed, typed), (typed, stamps), (stamps, typed.fillna("n/a"))]:
        assert TableEncoder().fit(training).transform(later) == pytest.approx(expected)


def test_day_and_month_keep_the_order_of_training_and_are_never_guessed():
    doubtful = pd.DataFrame({"sown": ["02/01/2024", "05/03/2024"]})
    day_first = TableEncoder().fit(pd.DataFrame({"sown": DAYS.dt.strftime("%d/%m/%Y")}))
    year_first = TableEncoder().fit(pd.DataFrame({"sown": DAYS}))
    expected = year_first.transform(pd.DataFrame({"sown": ["2024-01-02", "2024-03-05"]}))
    assert day_first.transform(doubtful) == pytest.approx(expected)
    assert "day or month may come first" in TableEncoder().fit(doubtful).notes_[0]
    for wrong in doubtful, pd.DataFrame({"sown": ["2024"]}), pd.DataFrame({"sown": [45292]}):
        with pytest.raises(ValueError, match="'sown' must hold dates"):
            year_first.transform(wrong)


def invoices(start, n_days, n_rows=500):
    rng = np.random.default_rng(n_days)
    ordered = pd.Timestamp(start) + pd.to_timedelta(rng.random(n_rows) * n_days, "D")
    paid = ordered + pd.to_timedelta(rng.random(n_rows) * 90, "D")
    return pd.DataFrame({"paid": paid, "ordered": ordered})


RULES = {
    "delay": lambda frame: (frame.paid - frame.ordered).dt.days // 30,
    "season": lambda frame: frame.ordered.dt.quarter,
    "weekend": lambda frame: frame.ordered.dt.day_of_week > 4,
    "shift": lambda frame: frame.ordered.dt.hour // 8,
}


@pytest.mark.parametrize("n_days", [365, 1100])
@pytest.mark.parametrize("rule", RULES)
def test_what_dates_teach_carries_over_to_later_years(rule, n_days):
    known, later, encoder = invoices("2020", n_days), invoices("2026", 364), TableEncoder()
    model = SVC(C=10, gamma=0.03).fit(encoder.fit_transform(known), RULES[rule](known))
    assert model.score(encoder.transform(later, Tally()), RULES[rule](later)) > 0.85


def test_only_the_date_itself_is_clipped_and_that_is_reported():
    known, later = invoices("2020", 100), invoices("2026", 99)
    encoder = TableEncoder().fit(known)
    with pytest.warns(UserWarning, match="'ordered': 500 cells were outside the dates") as caught:
        encoded = encoder.transform(later)
    assert [warning.category for warning in caught] == [UserWarning]
    assert encoded[:, 0] == pytest.approx(encoder.transform(known)[:, 0].max())
    assert np.corrcoef(encoded[:, 1], (later.paid - later.ordered).dt.days)[0, 1] > 0.999


def test_the_next_week_is_reported_but_a_few_rows_just_past_the_end_are_not():
    encoder = TableEncoder().fit(known := invoices("2020", 1000))
    week = invoices("2022-09-28", 7, 10)
    for rows, is_reported in (week, True), (pd.concat([known, week]), False):
        encoder.transform(rows, tally := Tally())
        assert bool(tally.notes("outside")) == is_reported


def test_times_within_minutes_still_differ():
    laps = TableEncoder().fit_transform({"lap": ["0:01:10", "0:01:30"]})
    assert laps[:, 0] == pytest.approx([-1, 1])


def test_one_year_of_changing_classes_is_not_silently_taken_for_a_season():
    known = invoices("2020", 365)
    for y, is_reported in (known.ordered > "2020-08-10", True), (RULES["delay"](known), False):
        tally = Tally()
        TableEncoder().fit(known, y).transform(invoices("2021", 364), tally)
        assert bool(tally.notes()) == is_reported


def test_times_of_day_lie_on_a_circle():
    encoder = TableEncoder().fit({"at": ["0:00", "06:00", None]})
    encoded = encoder.transform({"at": ["12:00 AM", "6:00 pm", "12:00:00", "23:59:59.9", ""]})
    np.testing.assert_allclose(encoded, [[0, 1], [-1, 0], [0, -1], [0, 1], [0, 0]], atol=1e-4)
    with pytest.raises(ValueError, match="'at' must hold times"):
        encoder.transform({"at": "noon"})


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_durations_are_numbers_whatever_their_unit(unit):
    waits = pd.DataFrame({"wait": pd.to_timedelta([1, 3], "h").as_unit("ms"), "by": "post"})
    later = waits.astype({"wait": f"timedelta64[{unit}]"})
    assert TableEncoder().fit(waits).transform(later)[:, 0] == pytest.approx([-1, 1])


AS_NUMBERS = {
    "digits": lambda dates: dates.dt.strftime("%Y%m%d").astype(float),
    "seconds": lambda dates: (dates - pd.Timestamp(0)) / pd.Timedelta("1s"),
    "milliseconds": lambda dates: (dates - pd.Timestamp(0)) / pd.Timedelta("1ms"),
}


@pytest.mark.parametrize("form", AS_NUMBERS)
def test_dates_held_as_numbers_are_dates(form):
    old, new = (
        invoices(start, 500).apply(lambda dates: dates.dt.floor("D")).add_suffix("_at")
        for start in ("2020", "2021")
    )
    old.iloc[3, 0] = new.iloc[5, 1] = None
    expected = TableEncoder().fit(old).transform(new, Tally())
    old, new = (frame.apply(AS_NUMBERS[form]) for frame in (old, new))
    assert TableEncoder().fit(old).transform(new, Tally()) == pytest.approx(expected)


def test_amounts_are_no_dates_and_a_day_that_no_month_has_is_refused():
    rng = np.random.default_rng(0)
    amounts = {"revenue": rng.uniform(1e9, 2e9, 50), "price": rng.integers(2e7, 2.1e7, 50)}
    assert TableEncoder().fit_transform(amounts).shape == (50, 2)
    encoder = TableEncoder().fit(invoices("2020", 90).apply(AS_NUMBERS["digits"]))
    with pytest.raises(ValueError, match="'paid' must hold dates as in 20240131"):
        encoder.transform({"paid": 20200230, "ordered": 20200201})
