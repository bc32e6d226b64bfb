import json
import shlex
import time
from itertools import cycle

import pytest

from cloud_pilot.catalog.example import skeleton
from cloud_pilot.catalog.params import canonical
from cloud_pilot.catalog.search.language import Language
from cloud_pilot.catalog.search.mentions import clouds_named
from cloud_pilot.catalog.search.names import Naming
from cloud_pilot.catalog.search.ranking import WEAK, rank
from cloud_pilot.catalog.search.vocabulary import read_vocabulary
from cloud_pilot.catalog.search.words import slips
from cloud_pilot.tools.arguments import MAX_QUERY_LENGTH
from tests.harness.agent import refused
from tests.harness.specs import built_catalog

CLOUDS = ["aws", "azure", "gcp", "alibaba", "huawei"]

FIRST = {
    "aws": {
        "list vms": "ec2:DescribeInstances",
        "aws cloudtrail list-trails": "cloudtrail:ListTrails",
        "aws_cloudtrail": "cloudtrail:CreateTrail",
        "create a bucket": "s3:CreateBucket",
        "list alerts": "cloudwatch:DescribeAlarms",
        "list backups": "backup:ListRecoveryPointsByBackupVault",
    },
    "azure": {
        "az vm list --output table": "Microsoft.Compute:VirtualMachines_ListAll",
        "az network nsg rule create -g web": "Microsoft.Network:SecurityRules_CreateOrUpdate",
        "Microsoft.Compute/virtualMachines/deallocate/action": "Microsoft.Compute:VirtualMachines_Deallocate",
        "Microsoft.Network/virtualNetworks/subnets/write": "Microsoft.Network:Subnets_CreateOrUpdate",
        "delete an eks cluster": "Microsoft.ContainerService:ManagedClusters_Delete",
        "az group show": "Microsoft.Resources:ResourceGroups_Get",
        "azurerm_storage_account": "Microsoft.Storage:StorageAccounts_Create",
        "VirtualMachines_Start": "Microsoft.Compute:VirtualMachines_Start",
        "delete an aks cluster": "Microsoft.ContainerService:ManagedClusters_Delete",
        "update a vnet peering": "Microsoft.Network:VirtualNetworkPeerings_CreateOrUpdate",
        "list security groups": "Microsoft.Network:NetworkSecurityGroups_ListAll",
        "list virtual machines": "Microsoft.Compute:VirtualMachines_ListAll",
        "who removed my vm": "Microsoft.Insights:ActivityLogs_List",
    },
    "gcp": {
        "gcloud beta compute disks describe data": "compute:compute.disks.get",
        "gcloud container node-pools create": "container:container.projects.locations.clusters.nodePools.create",
        "google_storage_bucket": "storage:storage.buckets.insert",
        "compute.instances.list": "compute:compute.instances.list",
        "compute.regionBackendServices.create": "compute:compute.regionBackendServices.insert",
        "create an s3 bucket": "storage:storage.buckets.insert",
        "create a log sink": "logging:logging.projects.sinks.create",
        "create a log sink for a folder": "logging:logging.folders.sinks.create",
        "create a bucket": "storage:storage.buckets.insert",
        "list topics": "pubsub:pubsub.projects.topics.list",
        "list gmail drafts": "gmail:gmail.users.drafts.list",
    },
    "alibaba": {
        "aliyun ecs DescribeInstances --RegionId cn-hangzhou": "ecs:DescribeInstances",
        "aliyun r-kvstore DescribeInstances": "r-kvstore:DescribeInstances",
        "alicloud_vswitch": "vpc:CreateVSwitch",
        "list subnets": "vpc:DescribeVSwitches",
    },
    "huawei": {
        "hcloud ECS ListServersDetails": "ecs:ListServersDetails",
        "hcloud DCS ListInstances": "dcs:ListInstances",
        "huaweicloud_evs_volume": "evs:CreateVolume",
        "list alerts": "ces:ListAlarmHistories",
        "reboot a vm": "ecs:BatchRebootServers",
        "list security groups": "vpc:ListSecurityGroups",
        "vpc:UpdateVpc/v2": "vpc:UpdateVpc/v2",
    },
}


def first(catalog, query):
    return next((f"{hit.service}:{hit.name}" for _, hit in rank(catalog, query, service=None, limit=1)), None)


@pytest.fixture
def everywhere(connect):
    for cloud in CLOUDS:
        built_catalog(cloud)
    return connect(providers=[{"type": cloud} for cloud in CLOUDS])


def test_commands_types_names_and_plain_words_find_their_operation(each_catalog):
    expected = FIRST[each_catalog.provider]
    assert {query: first(each_catalog, query) for query in expected} == expected


def test_operations_are_first_under_their_own_names(each_catalog):
    names = [f"{service}:{name}" for service, name in each_catalog.rows("SELECT service, name FROM operations")[::151]]
    assert [name for name in names if first(each_catalog, name) != name] == []


def test_mentioning_a_thing_does_not_put_harm_to_it_first(each_catalog):
    """Things from all over the catalog that have a destructive operation are each named in one of these ways."""
    ways = ["{}", "who deleted my {}", "why was the {} stopped", "do not delete the {}", "my {} is gone", "show {}"]
    vocabulary = read_vocabulary(each_catalog.provider)
    language = Language(**vocabulary.language)
    naming = Naming(vocabulary, language)
    names = (
        naming.parse(name) for (name,) in each_catalog.rows("SELECT name FROM operations WHERE access = 'destructive'")
    )
    things = sorted(
        {" ".join(name.thing) for name in names if name.thing and not any(map(language.is_verb, name.thing))}
    )
    queries = [way.format(thing) for way, thing in zip(cycle(ways), things[:: len(things) // 500])]
    classes = {query: [hit.access for _, hit in rank(each_catalog, query, service=None, limit=5)] for query in queries}
    # A word that only a few destructive operations have can find nothing else.
    harmful = [query for query, found in classes.items() if len(found) == 5 and found[0] == "destructive"]
    assert len(harmful) < 0.005 * len(queries), harmful


def test_a_slip_in_a_word_leaves_the_answer(each_catalog):
    tasks = [phrases[0] for phrases in read_vocabulary(each_catalog.provider).tasks.values() if phrases]
    kept = []
    for turn, task in enumerate(tasks[:: len(tasks) // 100]):
        word = max(task.split(), key=len)
        if len(word) > 5 and word.isalpha():
            slipped = sorted(slips(word))
            hits = rank(each_catalog, task.replace(word, slipped[turn % len(slipped)]), service=None, limit=5)
            kept.append(first(each_catalog, task) in [f"{hit.service}:{hit.name}" for _, hit in hits])
    assert sum(kept) >= 0.97 * len(kept)


def test_examples_have_the_form_that_a_call_needs(each_catalog):
    for service, name in each_catalog.rows("SELECT service, name FROM operations")[::151]:
        operation, shapes = each_catalog.operation(service, name), each_catalog.shapes(service)
        params = skeleton(operation, shapes)
        assert canonical(operation, shapes, params).keys() == params.keys()


def test_a_cloud_is_named_by_its_vendor_its_command_or_its_types():
    cases = {
        "list Azure vms": ["azure"],
        "az vm list": ["azure"],
        "ossutil ls": ["alibaba"],
        "obsutil ls": ["huawei"],
        "bq ls": ["gcp"],
        "multi az database": [],
        "google_compute_disk": ["gcp"],
        "sign in with google": [],
        "copy from aliyun to aws": ["alibaba", "aws"],
    }
    assert {query: clouds_named(query) for query in cases} == cases


def test_a_search_of_every_cloud_prefers_the_one_that_is_named_or_meant(everywhere):
    cases = {
        "list azure vms": "azure",
        "huawei list buckets": "huawei",
        "list dynamodb tables": "aws",
        "list bigquery tables": "gcp",
        "create a vswitch": "alibaba",
        "create an aks cluster": "azure",
    }
    assert {query: everywhere.search(query=query)["results"][0]["provider"] for query in cases} == cases
    assert {hit["provider"] for hit in everywhere.search(query="list virtual machines")["results"]} == set(CLOUDS)


def test_a_guess_and_a_query_with_no_answer_are_called_that(reader, configure, cli):
    assert "warnings" not in reader.search(query="list buckets")
    assert "guesses" in reader.search(query="tell me a joke")["warnings"][0]
    configure()
    assert "guesses" in cli("search", "tell me a joke").stderr
    assert "Nothing matches" in cli("search", "zzqxv").stdout


def test_most_sentences_on_other_subjects_are_no_more_than_guesses(each_catalog):
    sentences = """best pizza recipe; how to lose weight; stock price of apple; clean the swimming pool; start the car engine;
    book a flight to tokyo; paint the kitchen table; water the plants; learn to play guitar; fix my bicycle chain"""
    found = {each: rank(each_catalog, each, service=None, limit=1) for each in sentences.split(";")}
    sure = [each for each, hits in found.items() if hits and hits[0][0] >= WEAK]
    assert len(sure) <= 1, sure


def test_words_that_are_not_english_are_not_dropped_silently(reader):
    for query in ("list \u865a\u62df\u673a", "\u5220\u9664\u865a\u62df\u673a"):
        assert "only English" in reader.search(query=query)["warnings"][-1]
    assert "warnings" not in reader.search(query="list \u201cbuckets\u201d")


def test_one_operation_at_many_scopes_leaves_room_for_others():
    def sinks(query):
        return [hit.name for _, hit in rank(built_catalog("gcp"), query, service=None, limit=6)]

    assert sum(name.endswith("sinks.create") for name in sinks("create a log sink")) == 2
    assert "logging.organizations.sinks.create" in sinks("create a log sink for an organization")[:2]


def test_the_longest_and_oddest_queries_are_cheap(each_catalog):
    pieces = [
        "a",
        "?!.",
        "a ",
        "a.",
        "a_",
        "a-",
        "a@",
        "a:",
        "aA",
        "--a ",
        "stop ",
        "turn a ",
        "arn:aws",
        "vpc, ",
        "\0",
    ]
    start = time.process_time()
    for piece in pieces:
        rank(each_catalog, (piece * MAX_QUERY_LENGTH)[:MAX_QUERY_LENGTH], service=None, limit=6)
    assert time.process_time() - start < 0.03 * len(pieces)


def test_naming_a_cloud_without_an_account_is_pointed_out(reader):
    assert "provider: azure" in reader.search(query="list azure vms")["warnings"][0]


def test_a_name_that_several_clouds_have_hides_none(everywhere):
    assert "alibaba or huawei" in everywhere.search(service="ecs", limit=1)["warnings"][1]
    hits = everywhere.search(service="RDS", query="list instances")["results"]
    assert {hit["provider"] for hit in hits} == {"aws", "alibaba", "huawei"}
    only = everywhere.search(service="ECS", operation="ListServersDetails")
    assert (only["results"][0]["provider"], only.get("warnings")) == ("huawei", None)
    assert "huawei" in everywhere.search(service="iam", operation="CreateUser")["warnings"][0]
    assert refused(everywhere.search(service="ecs", operation="Nothing")) == "unknown_operation"
    unknown = everywhere.search(service="lamda")["error"]["message"]
    assert "Did you mean lambda" in unknown
    assert (unknown.count("has no service"), unknown.count("Use search")) == (5, 1)
    listed = everywhere.search(query="hcloud IAM --help", limit=3)["results"]
    assert [(hit["provider"], hit["service"]) for hit in listed] == [("huawei", "iam")] * 3


def test_a_huge_resource_fits_a_result_and_each_part_can_be_opened(everywhere):
    call = {"provider": "azure", "service": "network", "operation": "ApplicationGateways_CreateOrUpdate"}
    result = everywhere.search(**call)
    (detail,) = result["results"]
    assert "cursor" not in result
    assert "backendAddressPools" in detail["parameters"]["body"]["properties"]
    assert "sdk.wait(answer)" in detail["waiting"]
    (part,) = everywhere.search(**call, query="body.properties.probes")["results"]
    assert "unhealthyThreshold" in part["parameters"]["properties"]
    assert "no field" in everywhere.search(**call, query="body.nothing")["warnings"][0]


def test_a_resource_path_is_shown_in_its_form(everywhere):
    (detail,) = everywhere.search(service="pubsub", operation="pubsub.projects.topics.get")["results"]
    assert detail["params"].startswith("topic: projects/*/topics/*")
    assert detail["example"]["params"] == {"topic": "projects/<id>/topics/<id>"}
    (detail,) = everywhere.search(service="compute", operation="compute.disks.resize")["results"]
    assert detail["example"]["params"] == {"zone": "<zone>", "disk": "<disk>", "body": {"sizeGb": "<sizeGb>"}}


def test_help_on_the_command_line_leads_to_a_command(configure, cli):
    built_catalog("huawei")
    configure(providers=[{"type": "huawei"}])
    assert "Elastic Cloud Server" in cli("search").stdout
    assert "ListServersDetails" in cli("query", "ECS", "--help").stdout
    lines = cli("execute", "ECS", "ShowServer", "--help").stdout.splitlines()
    *command, params = shlex.split(lines[lines.index("Example") + 1])
    assert command == ["cloud-pilot", "query", "--provider", "huawei", "ecs", "ShowServer", "--params"]
    assert json.loads(params) == {"server_id": "<server_id>"}


def test_parameters_can_be_given_by_name_on_the_command_line(configure, cli, aws):
    configure()
    aws("sqs").create_queue(QueueName="orders")
    assert "/orders" in cli("query", "sqs", "GetQueueUrl", "QueueName=orders").stdout
    assert "set twice" in cli("query", "sqs", "GetQueueUrl", "a=1", "a.b=2").stderr
