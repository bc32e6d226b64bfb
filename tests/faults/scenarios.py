"""Each sets a world up, and gives the clients that then meet the faults."""

from cloud_pilot.hosts.model import Credential
from tests.faults import roles
from tests.faults.aws import queue_url
from tests.faults.clients import Client, Sender
from tests.harness.scripts import all_of, make_queue, script

_MOST_TURNS = 8
_STEPS = """
const {QueueUrl} = await call('sqs:CreateQueue', {QueueName: 'made'});
await call('sqs:SendMessage', {QueueUrl, MessageBody: 'first'});
await call('sqs:SendMessage', {QueueUrl, MessageBody: 'second'});
return 'too long for one answer '.repeat(1200);
"""
_DELETE = {"service": "sqs", "action": "DeleteQueue", "params": {"QueueUrl": queue_url("old")}}


def send(text):
    """Unlike most writes, this one shows if it is repeated."""
    return {"service": "sqs", "action": "SendMessage", "params": {"QueueUrl": queue_url("target"), "MessageBody": text}}


def play(world, clients, between=lambda: None):
    for _ in range(_MOST_TURNS):
        if not (waiting := [client for client in clients if client.ending is None]):
            return
        for client in waiting:
            world.rival = client.rival
            client.turn()
        world.deliver()
        between()


def _account(world, *queues, **policy):
    world.configure(**policy)
    for name in ("target", *queues):
        world.aws.call("sqs", "create_queue", QueueName=name)


def _host(world):
    _account(world)
    server = world.rig.sshd
    server.reset_programs()
    world.call("approver", roles.add_host, server.host(), Credential("password", server.password))
    file = server.put(server.files / "app.conf", "old\n")
    world.oracle.watch_host(server, file)
    return str(file)


def direct_write(world):
    _account(world)
    return [Client(world, "execute", send("hello"), ["SendMessage hello"])]


def write_without_dry_run(world):
    _account(world, dryRunPolicy="optional")
    return [Client(world, "execute", send("hello"), ["SendMessage hello"], is_guarded=False)]


def script_of_steps(world):
    _account(world)
    return [Client(world, "execute", script(_STEPS), ["CreateQueue made", "SendMessage first", "SendMessage second"])]


def approved_change(world):
    _account(world, "old")
    return [Client(world, "execute", all_of(_DELETE, send("gone")), ["DeleteQueue old", "SendMessage gone"])]


def rejected_change(world):
    _account(world, "old")
    return [Client(world, "execute", _DELETE, ["DeleteQueue old"], approves=False)]


def undo(world):
    _account(world)
    play(world, [maker := Client(world, "execute", all_of(make_queue("one"), make_queue("two")), [])])
    return [Client(world, "execute", {"undo": maker.ending["id"]}, ["DeleteQueue one", "DeleteQueue two"])]


def submitted_jobs(world):
    _account(world, "old")
    return [Sender(world, "a", send("hello"), ["SendMessage hello"]), Sender(world, "b", _DELETE, ["DeleteQueue old"])]


def host_write(world):
    arguments = {"host": "web", "path": _host(world), "content": "new\n"}
    return [Client(world, "host_write_file", arguments, ["WriteFile"])]


def host_restart(world):
    _host(world)
    return [Client(world, "host_restart_service", {"host": "web", "service": "nginx"}, ["RestartService"])]


_ALL = (direct_write, write_without_dry_run, script_of_steps, approved_change, rejected_change, undo, submitted_jobs)
SCENARIOS = {each.__name__: each for each in (*_ALL, host_write, host_restart)}
