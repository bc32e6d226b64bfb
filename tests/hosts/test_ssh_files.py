"""Files on a real OpenSSH server: what may be reached, and how it is replaced."""

import hashlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncssh
import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import (
    CloudError,
    InputError,
    LimitError,
    NotFoundError,
    OutcomeUnknownError,
    PilotError,
    RefusedError,
)
from cloud_pilot.providers.ssh import files, listing, logs
from cloud_pilot.providers.ssh.lines import Wanted
from tests.harness.processes import free_port


def soon():
    return Deadline(20)


def sha(content):
    return hashlib.sha256(content).hexdigest()


def leftovers(server):
    return list(server.files.rglob(".cloud-pilot-*"))


def test_no_path_leads_out_of_the_roots_and_no_refusal_tells_what_is_there(server):
    root, outside = server.mkdir(server.files / "app"), server.outside
    secret = server.put(outside / "secret", "secret")
    server.put(server.files / "app-old" / "secret", "secret")
    server.put(root / "mine", "mine")
    server.mkdir(outside / "closed").chmod(0)
    links = {
        "file": secret, "folder": outside, "relative": "../../outside/secret", "chain": "file", "loop": "loop",
        "dangling": outside / "missing", "deep": outside / "missing" / "more", "closed": outside / "closed" / "x",
    }  # fmt: skip
    for name, destination in links.items():
        (root / name).symlink_to(destination)
    (outside / "way-in").symlink_to(root)
    target = server.target(allowed_paths=(str(root),), log_roots=(str(root),))
    tried = [
        *(root / name for name in links),
        *(root / "folder" / rest for rest in ("secret", "missing", "missing/more", "secret/more", "closed/x")),
        *(root / "dangling" / "x", root / "deep" / "x", root.parent, server.files / "app-old" / "secret"),
        *(secret, outside / "missing", outside / "way-in" / "mine", Path("/")),
    ]
    operations = [
        lambda path: files.read_file(target, path, soon()),
        lambda path: files.look_at(target, path, soon()),
        lambda path: files.write_file(target, path, b"x", soon(), expected=None),
        lambda path: files.remove_file(target, path, soon(), expected=sha(b"secret")),
        lambda path: logs.tail_log(target, path, Wanted(), soon()),
        lambda path: listing.list_log_files(target, soon(), path),
    ]
    for operation in operations:
        refusals = set()
        for path in map(str, tried):
            with pytest.raises(RefusedError) as refused:
                operation(path)
            refusals.add(refused.value.message.removeprefix(path))
        assert len(refusals) == 1
    (outside / "closed").chmod(0o700)
    assert sorted(path.name for path in outside.iterdir()) == ["closed", "secret", "way-in"]
    assert secret.read_text() == "secret"


def test_a_malformed_path_is_refused_without_a_connection(server):
    target, root = server.target(port=free_port()), server.files
    for path in ("", "a", "~/a", f"{root}/../a", f"{root}/a\nb", f"{root}/a\0", f"{root}/\u202ea", f"{root}/\ud800", f"{root}/{'a' * 256}", "/a" * 100):  # fmt: skip
        with pytest.raises(InputError):
            files.read_file(target, path, soon())


def test_log_roots_and_allowed_paths_do_not_stand_in_for_each_other(server):
    log, file = server.put(server.logs / "a.log", "a"), server.put(server.files / "a.conf", "a")
    with pytest.raises(RefusedError, match="allowed paths"):
        files.remove_file(server.target(), str(log), soon(), expected=sha(b"a"))
    with pytest.raises(RefusedError, match="log roots"):
        logs.tail_log(server.target(), str(file), Wanted(), soon())


def test_a_root_may_be_a_link_or_one_file_and_links_may_stay_inside(server):
    real = server.put(server.folder / "data" / "v2.conf", "two")
    single = server.put(server.folder / "single.conf", "one")
    (root := server.folder / "current").symlink_to(real.parent)
    (root / "app.conf").symlink_to("v2.conf")
    target = server.target(allowed_paths=(str(root), str(single), "/no/such/root"))
    assert files.read_file(target, str(single), soon()).content == b"one"
    (root / "other-root").symlink_to(single)
    assert files.read_file(target, str(root / "other-root"), soon()).path == str(single)
    seen = files.look_at(target, f"/{root}/.//app.conf", soon())
    assert (seen.path, seen.content) == (str(real), b"two")
    files.write_file(target, seen.path, b"three", soon(), expected=seen.sha256)
    assert (root / "app.conf").is_symlink()
    assert real.read_text() == "three"
    with pytest.raises(NotFoundError):
        files.read_file(target, "/no/such/root/a", soon())


def test_what_cannot_be_read_says_why(server):
    os.mkfifo(server.files / "pipe")
    server.put(server.files / "closed", "x", 0)
    server.put(server.files / "large", b"")
    os.truncate(server.files / "large", files.MAX_FILE_BYTES + 1)
    target = server.target(allowed_paths=(str(server.files), "/dev/zero", "/proc/meminfo"))
    cases = {
        "pipe": "not_a_file", "/dev/zero": "not_a_file", ".": "not_a_file", "closed": "permission_denied",
        "large": "limit_exceeded", "missing": "not_found", "missing/a/b": "not_found", "large/a": "not_found",
    }  # fmt: skip
    for name, code in cases.items():
        with pytest.raises(PilotError) as failed:
            files.read_file(target, str(server.files / name), soon())
        assert (name, failed.value.code) == (name, code)
    assert b"MemTotal" in files.read_file(target, "/proc/meminfo", soon()).content
    with pytest.raises(LimitError):
        files.read_file(target, "/proc/meminfo", soon(), max_bytes=10)


def test_any_name_and_content_is_written_read_and_removed_as_it_is(server):
    target = server.target()
    cases = {
        "-rf": b"",
        "a b'\"$(id);*": b"\xef\xbb\xbfa\r\n\0\xff",
        "n" * 255: b"x",
        "日志": os.urandom(files.MAX_FILE_BYTES),
    }
    for name, content in cases.items():
        path = server.files / name
        assert files.look_at(target, str(path), soon()).content is None
        written = files.write_file(target, str(path), content, soon(), expected=None, mode=0o600)
        assert (path.read_bytes(), written.mode) == (content, 0o600)
        assert files.read_file(target, str(path), soon()) == written
        files.remove_file(target, str(path), soon(), expected=written.sha256)
        assert not path.exists()
    with pytest.raises(LimitError):
        files.write_file(target, str(path), bytes(files.MAX_FILE_BYTES + 1), soon(), expected=None)


def test_a_write_swaps_the_whole_file_and_keeps_its_mode_and_owner(server):
    target = server.target()
    for mode in (0o640, 0o444, 0o2775):
        path = server.put(server.files / f"mode{mode}", "old", mode)
        before = path.stat()
        with path.open() as reader:
            files.write_file(target, str(path), b"new", soon(), expected=sha(b"old"))
            assert (reader.read(), path.read_text()) == ("old", "new")
        after = path.stat()
        assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


def test_a_write_that_cannot_keep_the_owner_or_enter_the_folder_changes_nothing(server):
    closed = server.put(server.files / "read-only" / "a", "old")
    closed.parent.chmod(0o555)
    cases = {closed: "may not write in the folder"}
    if os.geteuid() == 0:
        os.chown(foreign := server.put(server.files / "foreign", "old", 0o666), 0, 0)
        cases[foreign] = "cannot give a new version that owner"
    for path, why in cases.items():
        with pytest.raises(CloudError, match=why):
            files.write_file(server.target(), str(path), b"new", soon(), expected=sha(b"old"))
        assert path.read_text() == "old"
    closed.parent.chmod(0o755)
    assert not leftovers(server)


def test_a_file_that_is_not_as_expected_is_left_alone(server):
    target, path = server.target(), server.put(server.files / "edited", "theirs")
    (alias := server.files / "now-a-link").symlink_to(path)
    for where, expected in ((path, sha(b"old")), (path, None), (server.files / "gone", sha(b"old")), (alias, sha(b"theirs"))):  # fmt: skip
        with pytest.raises(RefusedError, match="has changed"):
            files.write_file(target, str(where), b"ours", soon(), expected=expected)
    with pytest.raises(RefusedError, match="has changed"):
        files.remove_file(target, str(path), soon(), expected=sha(b"old"))
    assert path.read_text() == "theirs"


def during(monkeypatch, owner, method, event):
    """Lets something happen on the host just before a request is sent. Gives a list with an item for each time."""
    original, times = getattr(owner, method), []

    def late(*arguments, **options):
        times.append(event())
        return original(*arguments, **options)

    monkeypatch.setattr(owner, method, late)
    return times


def test_an_edit_made_during_the_upload_is_not_overwritten(server, monkeypatch):
    path = server.put(server.files / "raced", "old")
    during(monkeypatch, asyncssh.SFTPClientFile, "fsync", lambda: path.write_text("theirs"))
    with pytest.raises(RefusedError, match="has changed"):
        files.write_file(server.target(), str(path), b"ours", soon(), expected=sha(b"old"))
    assert (path.read_text(), leftovers(server)) == ("theirs", [])


def test_a_file_that_appears_at_the_last_moment_is_not_overwritten(server, monkeypatch):
    path = server.files / "appears"
    during(monkeypatch, asyncssh.SFTPClient, "rename", lambda: server.put(path, "theirs"))
    with pytest.raises(CloudError):
        files.write_file(server.target(), str(path), b"ours", soon(), expected=None)
    assert (path.read_text(), leftovers(server)) == ("theirs", [])


def test_a_file_that_becomes_a_link_after_its_check_is_not_read(server, monkeypatch):
    path, other = server.put(server.files / "swapped", "mine"), server.put(server.folder / "other", "other")
    during(monkeypatch, asyncssh.SFTPClient, "open", lambda: (path.unlink(), path.symlink_to(other)))
    with pytest.raises(RefusedError, match="replaced by a link"):
        files.read_file(server.target(), str(path), soon())


def test_of_writes_that_expect_the_same_content_one_wins(server):
    path = server.put(server.files / "contested", "old")
    with ThreadPoolExecutor(4) as threads:
        writes = [
            threads.submit(files.write_file, server.target(), str(path), b"%d" % n, soon(), expected=sha(b"old"))
            for n in range(4)
        ]
    assert [write.result().content for write in writes if not write.exception()] == [path.read_bytes()]


@pytest.mark.parametrize(
    ("owner", "method"), [(asyncssh.SFTPClientFile, "write"), (asyncssh.SFTPClient, "posix_rename")]
)
def test_a_drop_in_mid_write_is_an_unknown_outcome_and_nothing_is_resent(server, monkeypatch, owner, method):
    path = server.put(server.folder / "dropped" / method, "old")
    times = during(monkeypatch, owner, method, lambda: server.signal_sessions(signal.SIGKILL))
    with pytest.raises(OutcomeUnknownError, match="Read the file"):
        files.write_file(server.target(allowed_paths=(str(path),)), str(path), b"new", soon(), expected=sha(b"old"))
    assert (len(times), path.read_text()) == (1, "old")
