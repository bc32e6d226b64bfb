import json
import os
import re
import subprocess

from cloud_pilot.config.found import clouds_found
from mcp_edge.project.known import KNOWN

EVERYTHING = dict.fromkeys(
    ("aws/", "azure/", "gcp/", "aliyun/", "huawei/", "k8s/", ".gitlab-ci.yml", ".azuredevops/"), ""
)
SECRET = "s3cret-Value"
AWS = {"AWS_ACCESS_KEY_ID": SECRET, "AWS_SECRET_ACCESS_KEY": SECRET}
DEVOPS = {"AZURE_DEVOPS_PERSONAL_ACCESS_TOKEN": SECRET, "AZURE_DEVOPS_ORG_SERVICE_URL": "https://dev.azure.com/acme/"}
IRSA = {"AWS_WEB_IDENTITY_TOKEN_FILE": "/token", "AWS_ROLE_ARN": SECRET}


def test_each_source_is_named_and_no_value_is_kept(look):
    cases = [
        ("aws", {}, AWS, "env:AWS_ACCESS_KEY_ID+AWS_SECRET_ACCESS_KEY"),
        ("aws", {".aws/credentials": SECRET}, IRSA, "file:~/.aws/credentials"),
        ("aws", {}, IRSA, "env:AWS_WEB_IDENTITY_TOKEN_FILE+AWS_ROLE_ARN"),
        ("azure", {".azure/azureProfile.json": '{"tenantId": 1}'}, {}, "file:~/.azure/azureProfile.json"),
        ("azure", {}, {"IDENTITY_ENDPOINT": "http://127.0.0.1:1", "IDENTITY_HEADER": SECRET}, "env:IDENTITY_ENDPOINT"),
        ("gcp", {}, {"GOOGLE_APPLICATION_CREDENTIALS": SECRET}, "env:GOOGLE_APPLICATION_CREDENTIALS"),
        ("alibaba", {".aliyun/config.json": SECRET}, {}, "file:~/.aliyun/config.json"),
        (
            "huawei",
            {},
            {"HUAWEICLOUD_SDK_AK": SECRET, "HUAWEICLOUD_SDK_SK": SECRET},
            "env:HUAWEICLOUD_SDK_AK+HUAWEICLOUD_SDK_SK",
        ),
        ("github", {}, {"GITHUB_TOKEN": "", "GH_TOKEN": SECRET}, "env:GH_TOKEN"),
        ("github", {".config/gh/hosts.yml": f"github.com:\n {SECRET}"}, {}, "file:~/.config/gh/hosts.yml"),
        ("kubernetes", {"b": SECRET}, {"KUBECONFIG": "~/a:~/b"}, "file:~/b"),
        ("gitlab", {}, {"GITLAB_TOKEN": SECRET}, "env:GITLAB_TOKEN"),
        ("azure_devops", {}, DEVOPS, "env:AZURE_DEVOPS_PERSONAL_ACCESS_TOKEN"),
    ]
    for name, user, variables, source in cases:
        found, servers = look(EVERYTHING, user=user, **variables)
        assert (servers[name].credentials, servers[name].enabled, servers[name].fix) == (source, True, "")
        assert SECRET not in repr(found)


def test_a_server_needs_role_marker_and_whole_credentials(look):
    cases = [
        ("aws", EVERYTHING, "planner", AWS, "not for the role planner", "AGENT_MCP_planner_ADD=aws"),
        ("aws", {}, "QA-Reviewer", AWS, "no marker", "To withhold it, put AGENT_MCP_qa_reviewer_REMOVE=aws"),
        ("gitlab", {}, "coder", {"GITLAB_TOKEN": SECRET}, "no marker", "AGENT_MCP_coder_ADD=gitlab"),
        ("github", {}, "planner", {}, "no credentials", "gh auth login"),
        (
            "azure",
            EVERYTHING,
            "coder",
            {"AZURE_CLIENT_SECRET": SECRET},
            "not set up",
            "AZURE_TENANT_ID and AZURE_CLIENT_ID",
        ),
        (
            "azure_devops",
            EVERYTHING,
            "coder",
            {**DEVOPS, "AZURE_DEVOPS_ORG_SERVICE_URL": ""},
            "not set up",
            "ORG_SERVICE_URL",
        ),
        (
            "gitlab",
            EVERYTHING,
            "coder",
            {"GITLAB_TOKEN": "x", "GITLAB_INSTANCE_URL": f"https://u:{SECRET}@h"},
            "not set up",
            "GITLAB_INSTANCE_URL",
        ),
    ]
    for name, files, agent, variables, reason, fix in cases:
        found, servers = look(files, agent, **variables)
        assert not servers[name].enabled
        assert reason in servers[name].reason
        assert fix in servers[name].fix
        assert SECRET not in repr(found)


def test_doctor_and_the_server_find_the_same_clouds(look, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder({".aliyun/config.json": "{}", ".huaweicloud/credentials": " "})))
    servers = look(**os.environ)[1].values()
    assert (
        [each.id for each in servers if each.kind == "cloud" and each.credentials]
        == clouds_found()
        == ["aws", "alibaba"]
    )


def test_companions_are_pinned_and_read_only_by_a_switch_or_the_filter():
    for known in KNOWN.values():
        if command := " ".join(known.command):
            assert re.search(r"(@|:v)\d+\.\d+\.\d+ ", command)
            assert known.read_only
            assert known.reads or re.search(r" --read-only| --permission-mode=readonly", command)


def test_a_launch_gets_its_token_and_address_and_runs_npx_outside_the_project(look, folder):
    show = (
        '#!/bin/sh\necho "\\"$PWD|$GITHUB_PERSONAL_ACCESS_TOKEN$GITLAB_PERSONAL_ACCESS_TOKEN$ADO_MCP_AUTH_TOKEN|$*\\""'
    )
    programs = folder({"npx": show, "docker": show, "gh": "#!/bin/sh\necho from-gh"})
    for program in programs.iterdir():
        program.chmod(0o755)
    variables = {**DEVOPS, "AZURE_DEVOPS_ORG_SERVICE_URL": "https://acme.visualstudio.com"}
    servers = look(
        user={".config/gh/hosts.yml": "github.com:", "it's $(a) token": "from-file\r\n"},
        pointers={"GitLab": {"token_file": "~/it's $(a) token", "url": "https://git.example/lab/api/v4/"}},
        **variables,
    )[1]
    for name, expected in {
        "github": r".*\|from-gh\|run .* stdio --read-only",
        "gitlab": r"/\|from-file\|-y .* --api-url=https://git.example/lab/api/v4",
        "azure_devops": rf"/\|{SECRET}\|-y \S+ acme --authentication envvar",
    }.items():
        launch = servers[name].launch
        env = {
            "PATH": f"{programs}:{os.defpath}",
            **launch.env,
            **{k: variables[v] for k, v in launch.variables.items()},
        }
        output = json.loads(subprocess.check_output([launch.command, *launch.args], env=env, cwd=programs, input=b""))
        assert re.fullmatch(expected, output.strip())


def test_the_operators_file_comes_first_and_nothing_stands_in_for_what_it_names(look):
    pointers = {"github": {"tokenEnv": "READ_TOKEN"}, "aws": {"credentialsFile": "~/keys", "profile": "reader"}}
    ambient = {"GITHUB_TOKEN": SECRET, "AWS_SESSION_TOKEN": SECRET, **AWS}
    servers = look(
        EVERYTHING,
        user={"keys": SECRET},
        pointers="\ufeff" + json.dumps(pointers),
        mode=0o400,
        READ_TOKEN=SECRET,
        **ambient,
    )[1]
    assert servers["github"].credentials == "mcp-credentials.json: env:READ_TOKEN"
    assert servers["github"].launch.variables == {"GITHUB_PERSONAL_ACCESS_TOKEN": "READ_TOKEN"}
    launch = servers["aws"].launch
    assert (launch.env["AWS_PROFILE"], launch.variables) == ("reader", {})
    assert launch.env["AWS_SHARED_CREDENTIALS_FILE"].endswith("/keys")
    # The client passes on its own environment, whose keys the SDK would put before the file.
    assert launch.env["AWS_ACCESS_KEY_ID"] == ""

    servers = look(EVERYTHING, pointers=pointers, **ambient)[1]
    assert not servers["github"].enabled
    assert not servers["aws"].enabled
    assert "Set READ_TOKEN" in servers["github"].fix


def test_an_operators_file_that_is_loose_or_wrong_is_refused_without_being_quoted(look):
    good = {"github": {"tokenEnv": "READ_TOKEN"}}
    cases = [
        *((good, mode, "chmod 600") for mode in (0o644, 0o640, 0o602, 0o700)),
        ({"github": {"tokenEnv": "ghp_s3cretValue"}}, 0o600, "not its value"),
        ({"github": {"token": SECRET}}, 0o600, "Did you mean tokenEnv?"),
        ({"gihub": {}}, 0o600, "Did you mean github?"),
        ({"version": 2}, 0o600, "Upgrade"),
        ('{\n"github": s3cret', 0o600, "line 2"),
        ("[" * 50_000, 0o600, "not JSON"),
    ]
    for pointers, mode, expected in cases:
        found, servers = look(pointers=pointers, mode=mode, READ_TOKEN=SECRET)
        assert expected in found.refusals[0]
        assert not servers["github"].credentials
        assert "s3cret" not in repr(found)
