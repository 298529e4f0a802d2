from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casenote.errors import InputError
from casenote.times import parse_time


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-05-03", "2026-05-03T00:00Z"),
        ("2026/5/3 14:30", "2026-05-03T14:30Z"),
        ("2026-05-03 14.30", "2026-05-03T14:30Z"),
        ("2026-05-03 14:30:00.250 UTC", "2026-05-03T14:30:00.25Z"),
        ("29.12.2023", "2023-12-29T00:00Z"),
        ("01.02.2024, 09:05", "2024-02-01T09:05Z"),
        ("12/29/23 6:00 PM", "2023-12-29T18:00Z"),
        ("03-May-26", "2026-05-03T00:00Z"),
        ("May 3rd, 2026", "2026-05-03T00:00Z"),
        ("1:56 pm on 8 May, 2023", "2023-05-08T13:56Z"),
        ("202605031430", "2026-05-03T14:30Z"),
        ("20260503", "2026-05-03T00:00Z"),
        ("2026年5月3日 14時30分", "2026-05-03T14:30Z"),
        ("Sun, 03 May 2026 14:30:00 +0200", "2026-05-03T12:30Z"),
        ("Sun May 03 2026 14:30:00 GMT+0200 (Central European Summer Time)", "2026-05-03T12:30Z"),
        ("2026-05-03 14:30 PDT", "2026-05-03T21:30Z"),
        ("2026-05-03 14:30 Europe/Lisbon", "2026-05-03T13:30Z"),
        ("3 May 2026 14:30 Europe/Lisbon", "2026-05-03T13:30Z"),
        (1700000000, "2023-11-14T22:13:20Z"),
        ("1700000000500", "2023-11-14T22:13:20.5Z"),
    ],
)
def test_reads_what_people_write(written, meant):
    assert parse_time(written) == datetime.fromisoformat(meant)


@pytest.mark.parametrize(
    "written",
    ["", "soon", "8 May", "May 2023", "14:30", "Monday", "2023", "42", "2023-02-30", "13/13/2024", "1 2 2024"]
    + ["01/02/2024", "2026-05-03 14:30 IST", "0001-01-01T00:00+05:00", "9" * 5000, True, None, float("nan")],
    ids=lambda written: repr(written)[:30],
)
def test_refuses_partial_ambiguous_and_nonsense_values(written):
    with pytest.raises(InputError, match="^since "):
        parse_time(written, "since")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.datetimes(datetime(1975, 1, 1), datetime(2099, 1, 1)))
def test_every_spelling_of_a_moment_reads_back(moment):
    moment = moment.replace(second=0, microsecond=0, tzinfo=UTC)
    for layout in ("%d.%m.%Y %H:%M", "%Y%m%d%H%M", "%I:%M %p on %d %B, %Y", "%a, %d %b %Y %H:%M:%S GMT"):
        assert parse_time(moment.strftime(layout)) == moment
    assert parse_time(moment.strftime("%m/%d/%Y %H:%M"), date_order="mdy") == moment
    assert parse_time(moment.timestamp()) == moment


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"0129 :./-+TZ,", "2024", "May", "pm", "UTC", "1e9", "inf", "²"])).map("".join))
def test_any_text_gives_an_aware_time_or_an_input_error(text):
    with suppress(InputError):
        assert parse_time(text).utcoffset() is not None
