import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloud_pilot.audit.comparing import compare
from tests.store.on_aws import create_stores

FORGED = b'{"v":1,"time":"2027-01-01T00:00:00.000Z","event":"call","caller":"nobody"}\n'


def rewrite(path, change):
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


@pytest.fixture
def nine(in_file):
    for first in (1, 4, 7):
        in_file.sealed(first, first + 1, first + 2)
    return in_file


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda x: [*x[:4], x[4].replace(b"tester", b"nobody"), *x[5:]], [("edit", 5, 5, 1)]),
        (lambda x: x[:2] + x[5:], [("deletion", 3, 3, 3)]),
        (lambda x: x[1:], [("deletion", 1, 1, 1)]),
        (lambda x: [*x[:3], FORGED, *x[3:]], [("insertion", 4, 4, 1)]),
        (lambda x: [*x[:3], x[0], *x[3:]], [("insertion", 4, 4, 1)]),
        (lambda x: [x[0], *x[2:], x[1]], [("reordering", 9, 2, 1)]),
        (lambda x: [x[0], x[7], *x[1:7], x[8]], [("reordering", 2, 8, 1)]),
        (lambda x: x[:7], [("truncation", 8, 8, 2)]),
        (lambda x: [*x[:8], x[8][:20]], [("truncation", 9, 9, 1)]),
        (lambda x: [x[0], *x[2:6], FORGED, *x[7:]], [("deletion", 2, 2, 1), ("edit", 6, 7, 1)]),
    ],
)
def test_damage_is_named_by_line_and_record_and_stays_after_sealing(nine, home, change, expected):
    rewrite(home / "audit.jsonl", change)
    assert nine.damage("line", "record", "count") == expected
    nine.write(*range(10, 20))
    nine.log.close()
    assert nine.damage("line", "record")[0][1:] == expected[0][1:3]


def test_cutting_the_log_and_its_seals_alike_shows(nine, home):
    rewrite(home / "audit.jsonl", lambda lines: lines[:6])
    rewrite(home / "audit.jsonl.seals", lambda lines: lines[:2])
    assert nine.damage("record", "count") == [("truncation", 7, 3), ("seal", 7, 3)]
    nine.write(10, 11, 12)
    nine.log.close()
    assert nine.damage("record", "count") == [("seal", 7, 3)]


def test_removing_both_files_shows(nine, home, cli):
    (home / "audit.jsonl").unlink()
    (home / "audit.jsonl.seals").unlink()
    ended = cli("audit", "verify")
    assert ended.returncode == 1
    assert f"truncation: {home}/audit.jsonl, line 1, record 1 and 8 more" in ended.stdout


@pytest.mark.parametrize(
    "change",
    [lambda x: [x[0], x[2]], lambda x: [x[0], x[1].replace(b'"first":4', b'"first":5'), x[2]], lambda x: [x[0], x[2], x[1]]],
)  # fmt: skip
def test_a_seal_that_is_removed_edited_or_moved_leaves_its_records_unchecked(nine, home, change):
    rewrite(home / "audit.jsonl.seals", change)
    found = nine.damage("record", "count")
    assert ("seal", 4, 3) in found
    assert {each[0] for each in found} == {"seal"}


def test_another_key_does_not_verify(nine, home, another):
    (home / "store.key").unlink()
    assert another().damage() == [("head",), ("seal",), ("seal",), ("seal",)]


def test_lines_torn_by_a_crash_are_not_tampering(nine, home):
    rewrite(home / "audit.jsonl", lambda lines: [*lines, FORGED[:30]])
    rewrite(home / "audit.jsonl.seals", lambda lines: [*lines, lines[0][:90]])
    assert nine.log.seal() == 0
    assert nine.state() == (9, 0)
    nine.write(10)
    nine.log.seal()
    assert nine.state() == (11, 0)


def test_an_archive_can_be_moved_and_still_shows_damage(nine, home, tmp_path):
    name = Path(nine.trail.archive()).name
    for path in home.glob(f"{name}*"):
        path.rename(tmp_path / path.name)
    assert nine.state() == (0, 0)
    assert nine.damage(archive=str(tmp_path / name)) == []
    rewrite(tmp_path / name, lambda lines: lines[:8])
    assert nine.damage("line", archive=str(tmp_path / name)) == [("truncation", 9)]


def test_machines_that_share_a_table_seal_their_own_files(tmp_path, aws, wire, monkeypatch, another):
    machines, store = [], create_stores(aws, wire, monkeypatch)
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.yaml").write_text(json.dumps({"store": store}))
        monkeypatch.setenv("CLOUD_PILOT_HOME", str(tmp_path / name))
        machines.append(another())
        machines[-1].sealed(name)
    assert [each.state() for each in machines] == [(1, 0), (1, 0)]


@given(st.lists(st.sampled_from("abcd"), max_size=7), st.lists(st.sampled_from("abcde"), max_size=8))
def test_only_a_log_that_starts_with_what_was_sealed_is_intact(sealed, lines):
    damage, _ = compare(enumerate(sealed, 1), iter(lines), "log")
    assert bool(damage) == (lines[: len(sealed)] != sealed)
