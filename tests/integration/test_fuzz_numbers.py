from tests.fuzz.sanitized import fuzz


def test_numbers_are_read_as_strtod_reads_them():
    tally = fuzz("numbers.cpp", rounds=200_000)
    assert tally.accepted > tally.refused > 0
