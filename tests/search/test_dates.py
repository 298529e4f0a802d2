from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from casenote.search import dates


class Wednesday(datetime):
    @classmethod
    def now(cls, zone=None):
        return datetime(2026, 3, 11, 23, 30, tzinfo=UTC).astimezone(zone)


@pytest.mark.parametrize(
    ("wording", "first", "last"),
    [
        ("yesterday", "03-10", "03-10"),
        ("the day before yesterday", "03-09", "03-09"),
        ("this morning", "03-11", "03-11"),
        ("3 days ago", "03-08", "03-08"),
        ("a couple of days ago", "03-08", "03-09"),
        ("two hours ago", "03-11", "03-11"),
        ("two weeks ago", "02-22", "02-28"),
        ("last tuesday", "03-10", "03-10"),
        ("last wednesday", "03-04", "03-04"),
        ("on friday", "03-06", "03-06"),
        ("on monday last week", "03-02", "03-02"),
        ("over the weekend", "03-07", "03-08"),
        ("last week", "03-02", "03-08"),
        ("in the last 5 days", "03-06", "03-11"),
        ("in the past week", "03-04", "03-11"),
        ("last month", "02-01", "02-28"),
        ("gestern", "03-10", "03-10"),
        ("我昨天", "03-10", "03-10"),
    ],
)
def test_days_are_counted_back_from_today(monkeypatch, wording, first, last):
    monkeypatch.setattr(dates, "datetime", Wednesday)
    [period], _ = dates.find_periods(f"what happened {wording}?", UTC)
    assert (f"{period.first:%m-%d}", f"{period.last:%m-%d}") == (first, last)


def test_today_is_the_time_zones(monkeypatch):
    monkeypatch.setattr(dates, "datetime", Wednesday)
    [period], _ = dates.find_periods("yesterday", ZoneInfo("Asia/Tokyo"))
    assert period.first == date(2026, 3, 11)


@pytest.mark.parametrize(
    "query", ["version 2.1.3", "host 10.0.1.20", "the last chapter", "in chicago", "999 years ago"]
)
def test_these_name_no_period(query):
    assert dates.find_periods(query, UTC)[0] == []


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Adak"])
def test_a_relative_day_picks_its_notes(memory, zone):
    now = datetime.now(ZoneInfo(zone))
    meals = ["lentil soup", "a cheese toastie", "ramen", "falafel", "risotto", "tacos", "pho", "dumplings"]
    for back, meal in enumerate(meals, 1):
        memory.add(f"Had {meal} for lunch", id=str(back), time=(now - timedelta(back)).replace(hour=back * 23 % 24))
    memory.add("Yesterday I skipped lunch", time=now - timedelta(60))
    for query, wanted in (("yesterday", "1"), ("3 days ago", "3"), (f"last {now - timedelta(5):%A}", "5")):
        hit = memory.search(f"what was lunch {query}?", timezone=zone)[0]
        assert hit.note.id == wanted and "from the date asked about" in hit.why
    assert memory.recall("what did I do 3 days ago?", timezone=zone).notes[0].id == "3"
