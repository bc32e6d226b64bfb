"""Whom the SSH provider signs in to, with what, and how its connections last."""

import getpass
import logging
import os
import signal
import socket
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import asyncssh
import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import (
    CloudError,
    CredentialsError,
    LimitError,
    PilotError,
    RefusedError,
)
from cloud_pilot.providers.ssh import docker, files, keys, link, pool, system
from tests.harness.processes import free_port
from tests.harness.sshd import sshd


def soon():
    return Deadline(20)


def logins(server):
    return server.log().count("Accepted publickey") + server.log().count("Accepted password")


def read(server, target, deadline=None):
    path = server.files / "a"
    if not path.exists():
        server.put(path, "a")
    return files.read_file(target, str(path), deadline or soon()).content


def test_a_key_of_each_kind_is_fetched_without_a_login_and_then_works_as_a_pin():
    with sshd() as server:
        for algorithm in ("ssh-rsa", "ecdsa-sha2-nistp256", "ssh-ed25519"):
            server.new_host_key(algorithm)
            server.restart()
            named = server.log().count(server.user)
            assert keys.fetch_host_key(server.address, server.port, soon()) == server.host_key
            assert server.log().count(server.user) == named
            assert system.check_connection(server.target(), soon()).fingerprint == server.fingerprint


def test_an_unknown_or_changed_host_key_is_refused_before_any_credential_is_sent():
    others = [
        asyncssh.generate_private_key(kind).export_public_key().decode()
        for kind in ("ssh-ed25519", "ecdsa-sha2-nistp256")
    ]
    with sshd() as server:
        for pinned, code in (("", "host_key_unknown"), *((other, "host_key_changed") for other in others)):
            for kind in ("key", "password"):
                with pytest.raises(RefusedError) as refused:
                    read(server, server.target(kind, host_key=pinned))
                assert refused.value.code == code
        assert server.user not in server.log()
        read(server, target := server.target())
        server.new_host_key()
        server.restart()
        with pytest.raises(RefusedError, match="did not show its pinned host key"):
            read(server, target)
        assert logins(server) == 1


def test_a_connection_test_signs_in_anew_and_names_roots_that_are_missing(server):
    target, before = server.target("password", log_roots=("/no/such",)), logins(server)
    for _ in range(2):
        found = system.check_connection(target, soon())
    assert found.server.startswith("SSH-2.0-OpenSSH")
    assert [each.split(",")[0] for each in found.warnings] == ["/no/such"]
    assert logins(server) == before + 2


def test_a_credential_is_tried_once_and_appears_in_no_error_or_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "asyncssh")
    stranger = asyncssh.generate_private_key("ssh-ed25519").export_private_key().decode()
    for kind, secret in (("password", "wrong-dummy-password"), ("key", stranger), ("key", stranger[:-90])):
        target = server.target(kind, secret)
        with pytest.raises(CredentialsError) as failed:
            read(server, target)
        told = "".join(traceback.format_exception(failed.value)) + caplog.text + repr(target)
        assert max(secret.splitlines(), key=len) not in told
    assert server.log().count("Failed password") == 1


def test_this_machines_own_ssh_set_up_is_not_used(server, tmp_path, monkeypatch):
    (folder := tmp_path / ".ssh").mkdir()
    (folder / "id_ed25519").write_text(server.private_key)
    (folder / "known_hosts").write_text(f"[{server.address}]:{server.port} {server.host_key}\n")
    (folder / "config").write_text(f"ProxyCommand touch {tmp_path}/ran\n")
    (folder / "ca-bundle.crt").write_text("not a certificate")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SSH_AUTH_SOCK", str(server.folder / "agent"))
    stranger = asyncssh.generate_private_key("ssh-ed25519")
    with socket.create_server(str(server.folder / "agent"), family=socket.AF_UNIX) as agent:
        assert keys.fetch_host_key(server.address, server.port, soon()) == server.host_key
        for login in (("key", stranger.export_private_key().decode()), ("password", "wrong")):
            with pytest.raises(CredentialsError):
                read(server, server.target(*login))
        with pytest.raises(RefusedError):
            read(server, server.target(host_key=stranger.export_public_key().decode()))
        agent.setblocking(False)
        with pytest.raises(BlockingIOError):
            agent.accept()
    assert not (tmp_path / "ran").exists()


def test_it_works_where_the_local_user_has_no_name(server, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.setenv(name, "")
    monkeypatch.setattr(os, "getuid", lambda: 2_000_000_123)
    with pytest.raises((KeyError, OSError)):
        getpass.getuser()
    assert read(server, server.target()) == b"a"


def test_threads_share_one_connection_but_other_logins_and_pins_do_not(server):
    read(server, server.target())
    target, before = server.target(), logins(server)
    with ThreadPoolExecutor(24) as threads:
        calls = [threads.submit(docker.list_containers, target, soon()) for _ in range(24)]
        calls += [threads.submit(read, server, target) for _ in range(24)]
    assert all(call.result() for call in calls)
    assert logins(server) == before + 1
    stranger = asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode()
    for other in ({"user": "stranger"}, {"host_key": stranger}, {"port": free_port()}):
        with pytest.raises(PilotError):
            read(server, replace(target, host=replace(target.host, **other)))
    with pytest.raises(CredentialsError):
        read(server, server.target("password", "wrong"))


def test_reads_and_changes_go_on_after_the_server_restarts(server):
    read(server, target := server.target())
    server.restart()
    assert read(server, target) == b"a"
    server.restart()
    assert docker.list_containers(target, soon())
    server.restart()
    assert files.write_file(target, str(server.files / "b"), b"b", soon(), expected=None).content == b"b"


def test_a_connection_that_died_silently_is_replaced_before_it_is_relied_on(server, monkeypatch):
    monkeypatch.setattr(link, "_PROBE_SECONDS", 0.2)
    read(server, target := server.target())
    server.signal_sessions(signal.SIGSTOP)
    assert files.write_file(target, str(server.files / "c"), b"c", soon(), expected=None).content == b"c"
    server.signal_sessions(signal.SIGSTOP)
    # As after a freeze.
    monkeypatch.setattr(pool, "TRUSTED_SECONDS", 0)
    assert read(server, target) == b"a"


def test_a_stuck_host_costs_one_deadline_and_a_stop_ends_the_wait(server):
    read(server, target := server.target())
    server.signal_sessions(signal.SIGSTOP)
    with pytest.raises(LimitError, match="did not answer"):
        read(server, target, Deadline(0.2))
    assert read(server, target) == b"a"
    server.signal_sessions(signal.SIGSTOP)
    deadline = soon()
    threading.Timer(0.1, deadline.stop, [RefusedError("cancelled")]).start()
    with pytest.raises(RefusedError, match="cancelled"):
        read(server, target, deadline)


def test_a_port_that_is_closed_silent_or_not_ssh_is_a_clear_error(server, monkeypatch):
    monkeypatch.setattr(keys, "CONNECT_SECONDS", 0.5)
    with pytest.raises(CloudError, match="refused"):
        keys.fetch_host_key(server.address, free_port(), soon())
    cases = {
        b"": "no answer",
        b"HTTP/1.1 400 Bad Request\r\n" * 2000: "does not speak SSH",
        b"SSH-2.0-x\r\n" + b"\xff" * 64: "does not speak SSH",
        b"SSH-2.0-\xff\r\n": "does not speak SSH",
    }
    for greeting, why in cases.items():
        with socket.create_server((server.address, 0)) as other, ThreadPoolExecutor() as threads:
            call = threads.submit(read, server, server.target(port=other.getsockname()[1]))
            with other.accept()[0] as accepted:
                accepted.sendall(greeting)
                with pytest.raises(CloudError, match=why):
                    call.result()
