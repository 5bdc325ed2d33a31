import pytest

from tests.fuzz.sanitized import fuzz


@pytest.mark.parametrize("driver", ["trec_lines.cpp", "trec_lines_portable.cpp"])
def test_the_scanner_stays_in_bounds_and_agrees_with_a_plain_split(driver):
    tally = fuzz(driver, rounds=10_000)
    assert min(tally) > 1000
