from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot


def test_one_accounts_broken_policy_stops_every_call_and_not_only_the_first(configure):
    configure(providers=[{"name": "good"}, {"name": "broken", "blockedActions": ["ec2:NoSuchAction"]}])
    pilot = Pilot(load())
    for _ in range(2):
        result = pilot.task("query", {"code": "return 1"}, Caller("ana")).result()
        assert "NoSuchAction" in result["error"]["message"]
