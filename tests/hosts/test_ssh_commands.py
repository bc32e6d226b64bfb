"""Commands over a real OpenSSH server. systemctl, journalctl, docker and sudo are the harness's stand-ins."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import (
    CloudError,
    InputError,
    LimitError,
    OutcomeUnknownError,
    RefusedError,
)
from cloud_pilot.providers.ssh import docker, readings, system
from cloud_pilot.providers.ssh.lines import Wanted
from tests.harness.processes import eventually


def soon():
    return Deadline(20)


@pytest.fixture(autouse=True)
def _programs(server):
    server.reset_programs()


def test_an_inspection_describes_the_machine_and_its_services(server):
    server.program(
        "systemctl", r"printf 'LoadState=loaded\nActiveState=failed\nSubState=failed\n\nLoadState=not-found\n'"
    )
    found = system.inspect(server.target(services=("nginx", "app@1.service")), soon())
    facts = found.facts
    assert (facts["hostname"], facts["kernel"], facts["cpus"]) == (
        os.uname().nodename,
        os.uname().release,
        os.cpu_count(),
    )
    assert facts["memory"]["totalMiB"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    assert "/" in [disk["mount"] for disk in facts["disks"]]
    assert facts["services"] == [
        {"name": "nginx", "state": "failed (failed)"},
        {"name": "app@1.service", "state": "not-found"},
    ]
    assert {"os", "uptimeSeconds", "load"} < set(facts)


def test_an_inspection_goes_on_without_a_part_that_fails_or_hangs(server, monkeypatch):
    monkeypatch.setattr(system, "PART_SECONDS", 1)
    for script, why in (("echo 'not booted with systemd' >&2; exit 1", "not booted"), ("exec sleep 5", "too long")):
        server.program("systemctl", script)
        found = system.inspect(server.target(), soon())
        assert "services" not in found.facts
        assert "memory" in found.facts
        assert any(each.startswith("services is missing") and why in each for each in found.warnings)


def test_disks_may_have_spaces_in_their_names_and_plumbing_is_left_out():
    printed = """Filesystem 1024-blocks Used Available Capacity Mounted on
//nas/my share   4096  1024  3072  25% /mnt/my share
/dev/loop0       1024  1024     0 100% /snap/core/1
overlay          4096  1024  3072  25% /var/lib/docker/overlay2/a/merged
/dev/sdb         4096  4096     0 100% /var/lib/docker/volumes
"""
    assert [tuple(disk.values()) for disk in readings.disks(printed)] == [
        ("/mnt/my share", "//nas/my share", 4, 3, 25),
        ("/var/lib/docker/volumes", "/dev/sdb", 4, 0, 100),
    ]


def test_a_restart_runs_the_line_that_sudoers_would_name(server):
    assert system.restart_service(server.target(sudo=True), "nginx", soon())["state"] == "active (running)"
    assert server.calls()[:2] == [["sudo", "-n", "systemctl", "restart", "nginx"], ["systemctl", "restart", "nginx"]]
    server.program("sudo", f"echo 'sudo: a password is required {server.password}' >&2; exit 1")
    with pytest.raises(CloudError, match=r"a password is required \[password\]\. Read") as failed:
        system.restart_service(server.target("password", sudo=True), "nginx", soon())
    assert failed.value.code == "command_failed"


def test_only_catalogued_services_and_plain_names_reach_a_command(server):
    target = server.target()
    for name in ("", "-f", "--help", "a b", "nginx\n", "a;id", "$(id)", "`id`", "a'b", "ngin*", "../a", "é", "a" * 300):
        with pytest.raises(InputError):
            docker.container_logs(target, name, Wanted(), soon())
        with pytest.raises(RefusedError):
            system.restart_service(target, name, soon())
    with pytest.raises(RefusedError):
        system.service_logs(target, "sshd", Wanted(), soon())
    with pytest.raises(RefusedError):
        docker.list_containers(server.target(docker=False), soon())
    with pytest.raises(RefusedError):
        docker.container_logs(server.target(docker=False), "web", Wanted(), soon())
    assert server.calls() == []


def test_a_restart_whose_end_is_not_seen_is_unknown_and_is_not_resent(server):
    server.program("systemctl", "exec sleep 5")
    target = server.target()
    with ThreadPoolExecutor() as threads:
        dropped = threads.submit(system.restart_service, target, "nginx", soon())
        eventually(server.calls)
        server.signal_sessions(signal.SIGKILL)
    assert isinstance(dropped.exception(), OutcomeUnknownError)
    docker.list_containers(target, soon())
    with pytest.raises(OutcomeUnknownError, match="time limit"):
        system.restart_service(target, "nginx", Deadline(1))
    assert [call[1] for call in server.calls()] == ["restart", "ps", "restart"]


def test_a_restart_that_was_confirmed_is_a_success_even_if_the_state_cannot_be_read(server):
    server.program("systemctl", '[ "$1" = restart ]')
    assert system.restart_service(server.target(), "nginx", soon())["state"].startswith("restarted")


def test_containers_and_both_streams_of_their_logs_are_read(server):
    target = server.target()
    (web,) = docker.list_containers(target, soon(), stopped_too=True)
    assert (web.name, web.image, web.status) == ("web", "nginx:1.27", "Up 2 hours")
    found = docker.container_logs(target, "web", Wanted(5, "ERROR"), soon(), since_minutes=10)
    assert (found.lines, found.searched) == (("2026-01-05T09:00:01Z error: no upstream",), "the last 2 lines")
    assert server.calls()[1] == ["docker", "logs", "--timestamps", "--tail=20000", "--since=10m", "--", "web"]
    for script, why in (
        ("echo 'No such container: web' >&2; exit 1", "No such container"),
        ("exit 127", "not installed"),
    ):
        server.program("docker", script)
        with pytest.raises(CloudError, match=why):
            docker.container_logs(target, "web", Wanted(), soon())


def test_a_journal_says_when_it_is_not_all_there(server):
    target = server.target()
    server.program("journalctl", "echo 'Hint: You are currently not seeing messages from other users' >&2; seq 20000")
    found = system.service_logs(target, "nginx", Wanted(2, "99"), soon())
    assert found.lines == ("19998", "19999")
    assert [each[:13] for each in found.warnings] == ["Hint: You are", "Only the last"]
    system.service_logs(target, "nginx", Wanted(2), soon(), since_minutes=5)
    assert [call[-2:] for call in server.calls()] == [
        ["--unit=nginx", "--lines=20000"],
        ["--unit=nginx", "--since=-5min"],
    ]


def test_endless_output_is_cut_off(server):
    target = server.target()
    for script in ("exec cat /dev/zero", "exec cat /dev/zero >&2"):
        server.program("docker", script)
        with pytest.raises(LimitError, match="sent more than 1 MiB"):
            docker.list_containers(target, soon())
    with pytest.raises(LimitError, match="sent more than 32 MiB"):
        docker.container_logs(target, "web", Wanted(), soon())
