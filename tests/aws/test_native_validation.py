import re

import pytest
from botocore.exceptions import ClientError
from botocore.loaders import Loader

from cloud_pilot.errors import CloudError
from cloud_pilot.providers.aws.validation import allowed, denied, dry_run_params, passed

ONLY_CHECKS = re.compile(r"without (actually|performing)|Checks if your request will succeed")


@pytest.fixture
def dry(catalog):
    def params_for(call, params=None, *, emulated=False):
        service, name = call.split(":")
        operation = catalog.operation(service, name)
        return dry_run_params(operation, catalog.shapes(service), params or {}, emulated=emulated)

    return params_for


def test_every_trusted_flag_is_documented_as_only_a_check(catalog, dry):
    trusted = 0
    for service, names in allowed(emulated=False).items():
        model = Loader().load_service_model(service, "service-2")
        writes = [e.name for e in catalog.entries(service) if catalog.operation(service, e.name).access.changes]
        for name in writes if "*" in names else names:
            if (params := dry(f"{service}:{name}")) is None:
                assert "*" in names, name
                continue
            (flag,) = params
            member = model["shapes"][model["operations"][name]["input"]["shape"]]["members"][flag]
            assert ONLY_CHECKS.search(member["documentation"]), name
            assert not member.get("deprecated"), name
            assert not re.search(r"(?i)reserved|ignored|not supported", member["documentation"]), name
            trusted += 1
    assert trusted > 550


@pytest.mark.parametrize(
    "call",
    [
        "s3:DeleteBucket",
        "ec2:ModifyVpcAttribute",
        "kms:ScheduleKeyDeletion",
        "lambda:StopDurableExecutionsByFunction",
        "medialive:CreateChannel",
        "opensearch:UpdateDomainConfig",
        "redshift:CreateSnapshotSchedule",
    ],
)
def test_a_write_with_no_flag_or_a_doubtful_one_has_no_native_dry_run(dry, call):
    assert dry(call) is None


def test_the_flag_is_forced_on_and_the_callers_token_is_kept_for_the_real_write(dry):
    params = {"MinCount": 1, "ClientToken": "mine", "DryRun": False}
    assert dry("ec2:RunInstances", params) == {"MinCount": 1, "DryRun": True}
    assert params == {"MinCount": 1, "ClientToken": "mine", "DryRun": False}
    assert dry("cloud9:CreateEnvironmentEC2", {"clientRequestToken": "mine"}) == {"dryRun": True}
    assert dry("kms:RetireGrant", {"GrantToken": "grant"}) == {"GrantToken": "grant", "DryRun": True}


def test_a_write_that_moto_makes_in_spite_of_the_flag_is_never_sent_to_an_emulator(dry, aws, wire):
    params = {"CidrBlock": "10.9.0.0/16"}
    assert aws("ec2").create_vpc(**dry("ec2:CreateVpc", params))["Vpc"]["VpcId"]
    assert dry("ec2:CreateVpc", params, emulated=True) is None
    assert dry("kms:CreateGrant", emulated=True) is None


def required(shape, known):
    """The required parameters of a shape, and those that name something which exists."""
    match shape.type_name:
        case "structure":
            names = [name for name in shape.members if name in shape.required_members or name in known]
            return {name: known.get(name) or required(shape.members[name], known) for name in names}
        case "list":
            return [required(shape.member, known)]
        case "string" | "blob":
            return (shape.metadata.get("enum") or ["sample"])[0]
    return True if shape.type_name == "boolean" else 1


def test_moto_answers_every_dry_run_that_an_emulator_gets_without_making_it(dry, aws, wire):
    ec2 = aws("ec2")
    image = ec2.register_image(Name="base")["ImageId"]
    instance = ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1)["Instances"][0]
    template = ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData={"ImageId": image})
    known = {
        "ImageId": image,
        "InstanceId": instance["InstanceId"],
        "InstanceIds": [instance["InstanceId"]],
        "Resources": [instance["InstanceId"]],
        "ResourceIds": [instance["VpcId"]],
        "SubnetId": instance["SubnetId"],
        "AllocationId": ec2.allocate_address()["AllocationId"],
        "AssociationId": "eipassoc-1",
        "LaunchTemplateId": template["LaunchTemplate"]["LaunchTemplateId"],
    }
    methods = {name: method for method, name in ec2.meta.method_to_api_mapping.items()}

    def state():
        kinds = (
            "addresses images instances internet_gateways key_pairs launch_templates network_interfaces tags volumes"
        )
        return [{**getattr(ec2, f"describe_{kind}")(), "ResponseMetadata": None} for kind in kinds.split()]

    before, answers = state(), {}
    assert set(allowed(emulated=True)) == {"ec2"}
    for name in allowed(emulated=True)["ec2"]:
        params = required(ec2.meta.service_model.operation_model(name).input_shape, known)
        with pytest.raises(ClientError) as answer:
            getattr(ec2, methods[name])(**dry(f"ec2:{name}", params, emulated=True))
        answers[name] = answer.value.response["Error"]["Code"]
    assert {name: code for name, code in answers.items() if code != "DryRunOperation"} == {}
    assert state() == before


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("DryRunOperation", (True, False)),
        ("DryRunOperationException", (True, False)),
        ("UnauthorizedOperation", (False, True)),
        ("AccessDeniedException", (False, True)),
        ("KMSAccessDeniedException", (False, True)),
        ("AuthFailure", (False, False)),
        ("InvalidVpcID.NotFound", (False, False)),
        ("RequestLimitExceeded", (False, False)),
    ],
)
def test_an_answer_is_a_pass_a_denial_or_neither(code, verdict):
    error = CloudError("AWS answered.", code=code)
    assert (passed(error), denied(error)) == verdict
