from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from threadtone import ThreadtoneError
from threadtone.core.times import age_from, in_words, moment_from


@pytest.mark.parametrize(
    ("written", "hours"), [("90m", 1.5), ("90 mins", 1.5), (" 12H", 12), ("30 days", 720), ("2w", 336), ("1y", 8_760)]
)
def test_an_age_is_a_number_and_a_unit(written, hours):
    assert age_from(written) == timedelta(hours=hours) == age_from(in_words(timedelta(hours=hours)))


@pytest.mark.parametrize("written", ["6M", "6 months", "-1d", "1.5h", "d", ""])
def test_what_could_be_misread_is_no_age(written):
    with pytest.raises(ThreadtoneError, match=r"--since .* is no date or age"):
        moment_from("--since", written)


def test_a_date_is_in_the_given_zone_unless_it_names_its_own():
    zone = ZoneInfo("Asia/Shanghai")
    assert moment_from("--since", "2026-03-02", zone) == datetime(2026, 3, 1, 16, tzinfo=UTC)
    assert moment_from("--since", "2026-03-02T00:00Z", zone) == datetime(2026, 3, 2, tzinfo=UTC)
