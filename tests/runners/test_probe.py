"""What a command leaves among the reports is read only within bounds."""

import pytest

from pleach.runners import probe

REPORT = """cd "$PLEACH_PROBE/reports"; echo '{"runner": "pytest"}' > python-1-1.jsonl"""


@pytest.mark.parametrize(
    ("more", "runners"),
    [
        ("ln -s /etc/passwd link; mkfifo pipe; printf '{\"te' >> python-1-1.jsonl", ["pytest"]),
        ("head -c 200000 /dev/zero > large", []),
        ("touch 1 2 3 4 5 6 7 8 9", []),
        ("""echo '{"test": {"id": 1}}' >> python-1-1.jsonl""", []),
        ('rm -r "$PLEACH_PROBE"', []),
    ],
)
def test_reports_that_are_too_large_or_malformed_count_as_none(probed, monkeypatch, more, runners):
    monkeypatch.setattr(probe, "_MOST_BYTES", 100_000)
    monkeypatch.setattr(probe, "_MOST_FILES", 9)
    ran = probed(f"{REPORT}; {more}")
    assert (ran.returncode, ran.report.runners) == (0, runners)
