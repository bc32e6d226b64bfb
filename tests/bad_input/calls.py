"""A good call of every tool, to be spoiled."""

from hypothesis import strategies as st

from tests.bad_input.generating import one_of, spoiled
from tests.harness.tofu import data

_WHERE = {"provider": "aws", "account": "aws", "region": "us-east-1"}
_ITEM = {"id": {"S": "a"}, "n": {"N": "1"}, "b": {"B": "x"}, "m": {"M": {"k": {"L": [{"BOOL": True}]}}}}
_HCL = data(a="b") + 'variable "v" {}\n'
_ID = "chg_0123456789abcdef"
_TAIL = {"host": "web", "lines": 5, "filter": "x"}
_PAGE = {"page": 1, "pageSize": 5}

CORE = [
    ("search", {"query": "list buckets", "provider": "aws", "service": "s3", "limit": 3}),
    ("search", {"service": "s3", "operation": "GetObject"}),
    ("query", {"service": "sts", "action": "GetCallerIdentity", "params": {}, "select": "Account", **_WHERE}),
    ("query", {"service": "s3", "action": "ListObjectsV2", "params": {"Bucket": "abc", "MaxKeys": 5, "Prefix": "a"}}),
    (
        "query",
        {
            "service": "s3",
            "action": "GetObject",
            "params": {"Bucket": "abc", "Key": "k", "IfMatch": "x", "IfModifiedSince": "2020-01-01"},
        },
    ),
    ("query", {"code": "return 1"}),
    (
        "execute",
        {"service": "dynamodb", "action": "PutItem", "params": {"TableName": "abc", "Item": _ITEM}, "dryRun": True},
    ),
    (
        "execute",
        {
            "service": "sqs",
            "action": "CreateQueue",
            "params": {"QueueName": "q", "Attributes": {"Policy": "{}"}},
            "ticket": "T-1",
        },
    ),
    ("execute", {"change": _ID}),
    ("execute", {"undo": _ID, "dryRun": True}),
    ("status", {"id": _ID, "cursor": "1", "wait": 0}),
    ("status", {"id": _ID, "wait": 0}),
    (
        "tofu",
        {
            "subcommand": "write",
            "workspace": "w",
            "hcl": _HCL,
            "filename": "main.tf",
            "variables": {"v": [1]},
            "ticket": "T",
        },
    ),
    (
        "tofu",
        {
            "subcommand": "write",
            "workspace": "x",
            "files": {"a.txt": "a"},
            "providers": ["aws"],
            "accounts": {},
            "account": "aws",
            "region": "us-east-1",
        },
    ),
    ("tofu", {"subcommand": "read", "workspace": "w", "filename": "main.tf", "revision": 1}),
    ("tofu", {"subcommand": "registry", "resource": "aws", "providers": ["aws"]}),
    ("tofu", {"subcommand": "apply", "plan": "plan_0123456789abcdef", "wait": 0}),
    ("tofu", {"subcommand": "import", "workspace": "none", "resource": "a.b", "id": "i"}),
    *(
        ("tofu", {"subcommand": each, "workspace": "w", "resource": "", "id": ""})
        for each in ("state", "output", "show", "history", "workspaces", "cancel")
    ),
    *(
        ("tofu", {"subcommand": each, "workspace": "none", "revision": 1})
        for each in ("init", "validate", "plan", "destroy", "drift", "rollback", "recover")
    ),
]


def of_hosts(server):
    path, log = str(server.put(server.files / "a.conf", "a\n") or server.files / "a.conf"), server.logs / "a.log"
    server.put(log, "x\n")
    return [
        ("host_list", {}),
        ("host_describe", {"host": "web"}),
        ("host_inspect", {"host": "web", "ticket": "T"}),
        ("host_list_log_files", {"host": "web", "path": str(server.logs)}),
        ("host_fetch_logs", {**_TAIL, "path": str(log), "before": 2}),
        ("host_fetch_logs", {**_TAIL, "service": "nginx", "sinceMinutes": 5}),
        ("host_docker_logs", {**_TAIL, "container": "app", "sinceMinutes": 5}),
        ("host_docker_ps", {"host": "web", "all": True}),
        ("host_read_file", {"host": "web", "path": path}),
        ("host_restart_service", {"host": "web", "service": "nginx"}),
        ("host_write_file", {"host": "web", "path": path, "content": "b\n", "mode": "600"}),
        ("host_upload_file", {"host": "web", "path": path, "base64": "Yg=="}),
    ]


def of_terraform(tools):
    known = {
        "organization": "acme",
        "workspaceName": "web",
        "runId": "run-current",
        "search": "a",
        "searchName": "a",
        **_PAGE,
    }
    return [
        (tool.name, {key: known.get(key, "") for key in tool.input_schema["properties"]})
        for tool in tools
        if tool.name.startswith("terraform_")
    ]


@st.composite
def spoiled_call(draw, calls):
    tool, arguments = draw(one_of(calls))
    return tool, draw(spoiled(arguments).filter(lambda each: isinstance(each, dict)))
