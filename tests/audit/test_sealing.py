"""What holds for the log in a file and in S3 alike."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud_pilot.audit.chain import Chain
from cloud_pilot.errors import UnavailableError

pytestmark = pytest.mark.slow


def head_record(one):
    (record,) = one.stores().records.scan("audit")
    return record


def crash_on_save(monkeypatch, which=1):
    save, calls = Chain.save, []

    def failing(*arguments):
        calls.append(None)
        if len(calls) == which:
            raise UnavailableError("The process died here.")
        return save(*arguments)

    monkeypatch.setattr(Chain, "save", failing)


def test_records_count_as_unsealed_until_they_are_sealed(one, command):
    assert one.log.seal() == 0
    assert one.state() == (0, 0)
    one.sealed(1, 2)
    one.write(3)
    code, answer = command("verify")
    assert (code, answer["result"]["sealed"], answer["result"]["unsealed"]) == (0, 2, 1)
    assert command("seal")[1]["result"] == {"sealed": 1}
    one.write(4)
    one.log.close()
    assert one.log.seal() == 0
    assert one.state() == (4, 0)


def test_racing_writers_sealers_and_verifiers_seal_each_record_once(one, another):
    def work(number):
        process = another()
        for step in range(4):
            process.write(number * 10 + step)
            process.log.seal()
        process.state()

    with ThreadPoolExecutor(5) as threads:
        list(threads.map(work, range(5)))
    assert one.state() == (20, 0)


def test_a_backlog_is_sealed_in_several_seals(one, monkeypatch):
    for module in ("file_trail", "s3_trail"):
        monkeypatch.setattr(f"cloud_pilot.audit.{module}.RECORDS_PER_SEAL", 3)
    one.sealed(*range(7))
    assert (one.state(), one.trail.verify().last_seal) == ((7, 0), 3)


def test_a_crash_between_a_seal_and_its_head_is_not_damage(one, monkeypatch):
    one.sealed(1)
    one.write(2)
    crash_on_save(monkeypatch)
    one.log.close()
    assert one.state() == (2, 0)
    one.write(3)
    one.log.seal()
    assert (one.state(), one.trail.verify().last_seal) == ((3, 0), 3)


@pytest.mark.parametrize("harm", ["removed", "edited"])
def test_a_lost_head_is_damage_that_sealing_does_not_mend(one, command, harm):
    one.sealed(1, 2)
    records, head = one.stores().records, head_record(one)
    if harm == "removed":
        records.delete("audit", head.key)
    else:
        edited = {"head": head.value["head"].replace('"records":2', '"records":1')}
        records.put("audit", head.key, edited, ttl=None, replaces=head.version)
    one.write(3)
    with pytest.raises(UnavailableError) as raised:
        one.log.seal()
    assert raised.value.code == "audit_damaged"
    one.log.close()
    assert one.damage() == [("head",)]
    assert command("verify")[0] == command("archive")[0] == 1
    assert command("archive", "--accept-damage")[0] == 0
    one.sealed(4)
    assert one.state() == (2, 0)
    assert command("--event", "archive")[1]["results"][0]["outcome"] == "damaged"


def test_an_archive_verifies_by_itself_and_the_chain_goes_on(one, command):
    one.sealed(1, 2)
    one.write(3)
    name = command("archive")[1]["result"]["archive"]
    one.sealed(4)
    assert one.state() == (2, 0)
    assert name.endswith(one.trail.verify().follows)
    code, answer = command("verify", "--archive", name)
    assert (code, answer["result"]["sealed"], answer["result"]["unsealed"]) == (0, 3, 0)
    assert command("verify", "--archive", "absent")[1]["error"]["code"] == "not_found"


def test_the_log_is_filtered_by_change_ticket_approver_and_time(one, command):
    for number in range(4):
        fields = {"n": number, "change": f"chg_{number // 2}", "ticket": f"OPS-{number}", "approver": "ab"[number % 2]}
        one.log.record("change", "tester", fields)

    def numbers(*filters):
        return [record["n"] for record in command(*filters)[1]["results"]]

    assert numbers("--change", "chg_1") == [2, 3]
    assert numbers("--ticket", "ops-*", "--approver", "b", "--since", "1h") == [1, 3]
    assert numbers("--until", "1h") == numbers("--since", "2999-01-01") == []
    assert numbers("--limit", "2") == [2, 3]
    assert "latest 2 of" in command("--limit", "2")[1]["warnings"][0]


@pytest.mark.parametrize("save", [1, 2])
def test_an_interrupted_archiving_loses_nothing(in_file, home, monkeypatch, save):
    in_file.sealed(1, 2)
    in_file.write(3)
    crash_on_save(monkeypatch, save)
    with pytest.raises(UnavailableError):
        in_file.trail.archive()
    in_file.write(4)
    in_file.log.seal()
    reports = [in_file.trail.verify(name) for name in ("", *map(str, home.glob("audit-*.jsonl")))]
    assert [each.damage for each in reports] == [[]] * save
    assert sum(each.sealed for each in reports) == 4
