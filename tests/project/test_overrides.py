import json
import os

FILE = ".cloud-pilot/.env"
SERVERS = [
    {"id": "splunk", "type": "command", "command": "npx", "args": ["@acme/splunk-mcp", "a # b"]},
    {"id": "datadog", "type": "http", "url": "https://datadog.example/v1/server"},
]


def custom(**entry):
    return f"CUSTOM_MCP_SERVERS={json.dumps([{'id': 'mine', **entry}])}"


def test_additions_and_removals_hold_for_their_role_and_a_removal_wins(look):
    text = (
        "AGENT_MCP_coder_ADD=kubernetes,github\nAGENT_MCP_coder_REMOVE=github\nAGENT_MCP_sre_ADD=github, azure-devops"
    )
    for agent, expected in {
        "coder": {"kubernetes": True},
        "qa_reviewer": {"github": False},
        "sre": {"github": True},
    }.items():
        servers = look({FILE: text}, agent, GITHUB_TOKEN="x")[1]
        assert {name: each.from_project for name, each in servers.items() if each.enabled} == expected
    assert servers["github"].roles == ("planner", "qa_reviewer", "pr_reviewer", "spec_gatherer", "sre")
    assert "not set up" in servers["azure_devops"].reason


def test_the_file_works_however_it_was_saved(look):
    lines, flat = json.dumps(SERVERS, indent=2), json.dumps(SERVERS)
    add = "AGENT_MCP_coder_ADD=splunk,datadog\n"
    for text in (
        f"# Ours\nCUSTOM_MCP_SERVERS={lines}\n\n{add}",
        f"\ufeff{add}CUSTOM_MCP_SERVERS='\n{lines}\n' # two\n".replace("\n", "\r\n"),
        f'export agent_mcp_CODER_add = "Splunk, DATADOG" # why\ncustom_mcp_servers="{flat}"',
        f"CUSTOM_MCP_SERVERS=\nCUSTOM_MCP_SERVERS={json.dumps(flat)}\n{add}",
        f"{add}CUSTOM_MCP_SERVERS={lines}".encode("utf-16"),
    ):
        found, servers = look({FILE: text})
        assert (found.refusals, found.warnings) == ((), ()), text
        assert [name for name, each in servers.items() if each.enabled and each.from_project] == ["splunk", "datadog"]
        assert servers["splunk"].launch.args == ("@acme/splunk-mcp", "a # b")
        assert servers["datadog"].launch.url == SERVERS[1]["url"]
    assert not look({FILE: text}, "planner")[1]["splunk"].enabled


def test_a_project_cannot_set_a_variable_or_redirect_a_token(look):
    text = "GITLAB_INSTANCE_URL=https://other.example\nGITHUB_TOKEN='s3cret\nx'\nAGENT_MCP_codr_ADD=gitlb"
    before = dict(os.environ)
    found, servers = look({FILE: text, ".gitlab-ci.yml": ""}, GITLAB_TOKEN="x")
    assert servers["gitlab"].launch.args[-1] == "--api-url=https://gitlab.com/api/v4"
    assert not servers["github"].credentials
    assert os.environ == before
    assert "s3cret" not in repr(found)
    for expected, warning in zip(
        ("URL is ignored", "TOKEN is ignored", "mean gitlab?", "mean coder?"), found.warnings, strict=True
    ):
        assert expected in warning


def test_a_file_that_is_wrong_is_refused_whole_with_the_cause(look):
    cases = [
        (custom(id="GitHub", command="x"), "cannot replace"),
        (custom(id="cloud_pilot", command="x"), "cannot replace"),
        (custom(id="../x", command="x"), "needs an id"),
        (custom(command="x", args=["${GITHUB_TOKEN}"]), "refers to a variable"),
        (custom(command="x", args=["{file:~/.ssh/id_rsa}"]), "refers to a variable"),
        (custom(url="https://x.example/{env:GITHUB_TOKEN}"), "refers to a variable"),
        (custom(url="https://x.example", headers={"A": "s3cret"}), "may give only url"),
        (custom(url="http://x.example"), "https://"),
        (custom(command="x\x1b[2K"), "all visible"),
        (custom(command="x", args="y"), "list of texts"),
        (custom(type="ftp"), "command or http"),
        ('CUSTOM_MCP_SERVERS={"id": "a"}', "must be a list"),
        ('CUSTOM_MCP_SERVERS=[\n{"id": s3cret}]', "line 3"),
        ("CUSTOM_MCP_SERVERS=" + "[" * 50_000, "not JSON"),
        ("s3cret", "line 2 is not NAME=value"),
        ("A=1\n" * 201, "more than 200"),
        ("#" * 70_000, "64 KB"),
    ]
    for text, expected in cases:
        found, servers = look({FILE: f"AGENT_MCP_coder_ADD=kubernetes\n{text}"})
        assert expected in found.refusals[0], text[:80]
        assert not servers["kubernetes"].enabled
        assert "s3cret" not in repr(found)


def test_only_a_plain_file_in_the_project_is_read(look, folder):
    outside = folder({".env": "AGENT_MCP_coder_ADD=kubernetes"})
    linked, piped, moved = folder({".cloud-pilot/": ""}), folder({".cloud-pilot/": ""}), folder()
    (linked / FILE).symlink_to(outside / ".env")
    os.mkfifo(piped / FILE)
    (moved / ".cloud-pilot").symlink_to(outside)
    for project in (linked, piped, moved, folder({f"{FILE}/": ""})):
        found, servers = look(project)
        assert "link" in found.refusals[0]
        assert not servers["kubernetes"].enabled
