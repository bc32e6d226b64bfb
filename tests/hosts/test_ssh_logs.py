"""Listing and tailing logs on a real OpenSSH server."""

import gzip
import os
import random
import re
import tracemalloc

import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import (
    CloudError,
    InputError,
    LimitError,
    NotFoundError,
)
from cloud_pilot.providers.ssh import lines, listing, logs
from cloud_pilot.providers.ssh.lines import Wanted


def soon():
    return Deadline(20)


@pytest.fixture(scope="module")
def tail(server):
    target = server.target()
    return lambda path, *wanted, before=None, **more: logs.tail_log(
        target, str(path), Wanted(*wanted, **more), soon(), before=before
    )


def test_a_tail_has_the_last_lines_however_the_file_ends(server, tail):
    cases = {
        b"": (), b"\n": ("",), b"a": ("a",), b"a\nb\nc": ("b", "c"), b"a\nb\nc\n": ("b", "c"),
        b"a\r\nb\r\n": ("a", "b"), b"a\n\n\n": ("", ""), b"\xffa\n": ("\ufffda",), b"\xef\xbb\xbfa\n": ("a",),
    }  # fmt: skip
    for content, expected in cases.items():
        assert tail(server.put(server.logs / "ends.log", content), 2).lines == expected
        assert tail(server.put(server.logs / "ends.log.gz", gzip.compress(content)), 2).lines == expected


def test_going_on_from_each_tail_gives_every_matching_line_once(server, tail, monkeypatch):
    monkeypatch.setattr(logs, "_FIRST_BLOCK_BYTES", 7)
    monkeypatch.setattr(logs, "MAX_SEARCH_BYTES", 300)
    monkeypatch.setattr(lines, "MAX_CHARACTERS", 150)
    chance = random.Random(1)
    for _ in range(25):
        written = ["".join(chance.choices("abé", k=chance.choice((0, 2, 9, 50)))) for _ in range(chance.randrange(40))]
        path = server.put(server.logs / "random.log", "".join(f"{line}\n" for line in written))
        count, text = chance.choice((3, 10, 100)), chance.choice(("", "é", "abab"))
        found = (last := tail(path, count, text)).lines
        while last.before:
            found = (last := tail(path, count, text, before=last.before)).lines + found
        assert list(found) == [line for line in written if text in line]


def test_a_filter_is_plain_text_and_cannot_spell_out_what_is_masked(server, tail):
    path = server.put(server.logs / "filter.log", f"ÉRROR one\n(a+)+$ -v\n{'a' * 5000}!\npassword=hunter2\n")
    assert tail(path, 9, "érror").lines == ("ÉRROR one",)
    assert tail(path, 9, "érror", ignore_case=False).lines == ()
    assert tail(path, 9, "(a+)+$ -v").lines == ("(a+)+$ -v",)

    def mask(line, above):
        return re.sub("=.*", "=***", line)

    assert tail(path, 1, "password=h", mask=mask) == tail(path, 1, "password=x", mask=mask)
    assert tail(path, 1, "password", mask=mask).lines == ("password=***",)
    for wanted in ((0,), (lines.MAX_LINES + 1,), (1, "a\nb"), (1, "a" * 1001)):
        with pytest.raises(InputError):
            Wanted(*wanted)


def test_a_huge_log_is_read_from_its_end_in_little_memory_and_says_how_far(server, tail):
    path = server.put(server.logs / "huge.log", "needle\n")
    os.truncate(path, 1 << 30)
    with path.open("a") as file:
        file.write("\nlast\n")
    tracemalloc.start()
    try:
        last, filtered = tail(path, 1), tail(path, 1, "needle")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (last.lines, last.searched) == (("last",), "bytes 1,073,741,825 to 1,073,741,830 of 1,073,741,830")
    assert (filtered.lines, filtered.before) == ((), last.before)
    assert "were not searched" in filtered.warnings[-1]
    assert tail(path, 1, "needle", before=last.before).before == last.before - lines.MAX_SEARCH_BYTES
    assert peak < 24 << 20
    with pytest.raises(CloudError, match="rotated"):
        tail(path, before=1 << 31)
    path.unlink()


def test_no_choice_of_offset_shows_a_part_of_a_line(server, tail, monkeypatch):
    monkeypatch.setattr(logs, "_FIRST_BLOCK_BYTES", 2)
    monkeypatch.setattr(lines, "LONGEST_LINE_BYTES", 8)
    content = "one\n" + "0123456789" * 5 + "\n\nu:pw@db\nend"
    path = server.put(server.logs / "offsets.log", content)
    for before in range(len(content)):
        found = tail(path, before=before)
        assert found.lines == tuple(line[:8] for line in content[:before].split("\n")[:-1])
        assert any("inside a line" in each for each in found.warnings) == (content[:before][-1:] not in "\n")
        assert found.before is None


def test_long_lines_and_long_answers_say_what_was_cut(server, tail):
    content = (b"x" * 9000 + b"\n") * 200
    for path in server.put(server.logs / "wide.log", content), server.put(server.logs / "wide.gz", gzip.compress(content)):  # fmt: skip
        found = tail(path, 200)
        assert found.lines[0].endswith("x [line cut: 1,000 more characters]")
        assert found.warnings[0].startswith(f"Only the last {len(found.lines)} of the lines fit")


def test_a_rotated_gzip_is_read_whole_within_limits(server, tail, monkeypatch):
    packed = gzip.compress(b"error 1\n" + b"fine\n" * 500_000) + gzip.compress(b"error 2\nfine")
    path = server.put(server.logs / "app.log.2.gz", packed)
    found = tail(path, 5, "error")
    assert (found.lines, found.searched, found.warnings) == (
        ("error 1", "error 2"),
        "the whole file, 500,003 lines",
        (),
    )
    assert "ends early" in tail(server.put(server.logs / "short.gz", packed[:500])).warnings[0]
    for name in ("plain.gz", "app.log.zst"):
        with pytest.raises(InputError):
            tail(server.put(server.logs / name, "not packed"))
    monkeypatch.setattr(logs, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(LimitError):
        tail(path)


def test_a_listing_is_newest_first_and_names_what_it_left_out(server, monkeypatch):
    root = server.folder / "listed"
    for age, name in enumerate(("new.log", "app/mid.log", "a/b/c/old.log", "a/b/c/d/deep.log", "odd\n.log", "\udcff")):
        os.utime(server.put(root / name, "12345"), (0, 1000 - age))
    (root / "current").symlink_to("app/mid.log")
    (root / "app" / "up").symlink_to(root)
    (root / "out").symlink_to(server.put(server.outside / "secret", "x"))
    os.mkfifo(root / "pipe")
    server.mkdir(root / "closed").chmod(0)
    target = server.target(log_roots=(str(root), "/no/such/root"))
    found = listing.list_log_files(target, soon())
    (root / "closed").chmod(0o700)
    names = ("new.log", "app/mid.log", "current", "a/b/c/old.log")
    assert [(file.path, file.size) for file in found.files] == [(str(root / name), 5) for name in names]
    reasons = ("too deep", "control characters", "/out is not inside", "may not list", "/no/such/root, or")
    assert [sum(reason in each for each in found.warnings) for reason in reasons] == [1] * len(found.warnings)
    assert len(listing.list_log_files(target, soon(), str(root / "a")).files) == 2
    with pytest.raises(NotFoundError):
        listing.list_log_files(target, soon(), str(root / "missing"))
    monkeypatch.setattr(listing, "MAX_ENTRIES", 3)
    assert "stopped at 3 entries" in listing.list_log_files(target, soon()).warnings[-1]


def test_only_the_last_lines_of_a_stream_are_masked():
    masked = []
    last = lines.LastLines(lines.Wanted(2, mask=lambda line, above: masked.append((above, line)) or line))
    for number in range(100):
        last.add(b"%d\n" % number)
    assert (last.tail(str).lines, masked) == (("98", "99"), [("98", "99"), ("97", "98")])
