"""The commands and their options."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from typing import Any, get_args

from cloud_pilot import __version__
from cloud_pilot.clouds import Provider
from cloud_pilot.config.model import Tool
from cloud_pilot.tools.arguments import Subcommand
from mcp_edge.cli.host_options import add_host
from mcp_edge.cli.hosts_options import add_hosts

AUDIT_FILTERS = (
    *("event", "caller", "account", "region", "service", "operation", "access", "outcome", "run"),
    *("change", "ticket", "approver"),
)
_TOFU_LISTS = (
    ("file", "PATH", "write this file, or - for standard input"),
    ("delete", "NAME", "remove this file from the workspace"),
    ("var", "NAME=TEXT", "set a variable to a text; --variables takes lists and maps"),
    ("providers", "'NAME VERSION'", "pin a provider, such as 'aws ~> 6.0'"),
    ("alias", "ALIAS=ACCOUNT", "bind a provider alias to an account"),
)
_TOFU_OPTIONS = (
    ("dir", "FOLDER", "write every file in this folder"),
    ("hcl", "TEXT", "write this text"),
    ("filename", "NAME", "the file to write or read (default for writing: main.tf)"),
    ("variables", "JSON", "set variables of any type, or @FILE"),
    ("resource", "ADDRESS", "for import, state, show and output"),
    ("id", "ID", "what to import, or the job to cancel"),
    ("plan", "ID", "the plan to apply or show"),
    ("revision", "NUMBER", "for rollback, read and history"),
    ("account", "NAME", "for a new workspace"),
    ("region", "NAME", "for a new workspace"),
    ("ticket", "TEXT", "a reference for the approver and the audit log"),
)


class _Parser(ArgumentParser):
    def parse_args(self, *args: Any, **kwargs: Any) -> Any:
        options: Namespace = super().parse_args(*args, **kwargs)
        # These may come before or after the command, so neither place may set a default over the other.
        return Namespace(**{"config": None, "env_file": None, "deployment": "", "json": False, **vars(options)})


class _Help(Action):
    """After a service or an operation, help is about that."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, *_: Any, **__: Any) -> None:
        if not (getattr(namespace, "target", None) or getattr(namespace, "words", None)):
            parser.print_help()
            parser.exit()
        namespace.browse = True


def build_parser() -> ArgumentParser:
    shared = ArgumentParser(add_help=False, argument_default=SUPPRESS)
    shared.add_argument(
        "--config", metavar="FILE", help="default: $CLOUD_PILOT_CONFIG, else ~/.cloud-pilot/config.yaml"
    )
    shared.add_argument("--deployment", metavar="STAGE", help="work on this serverless deployment, with your AWS keys")
    shared.add_argument("--env-file", metavar="FILE", help="read variables from this file")
    shared.add_argument("--json", action="store_true", help="print JSON, for programs")
    parser = _Parser(
        prog="cloud-pilot", description="Lets AI agents operate a cloud without its keys.", parents=[shared]
    )
    parser.add_argument("--version", action="version", version=f"cloud-pilot {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True, parser_class=ArgumentParser)

    def command(name: str, run: str, text: str, under: Any = commands, *, browses: bool = False) -> ArgumentParser:
        added: ArgumentParser = under.add_parser(
            name, help=text, description=text, parents=[shared], add_help=not browses
        )
        if browses:
            about = "show this; after SERVICE, its operations; after SERVICE ACTION, that one in full"
            added.add_argument("-h", "--help", action=_Help, nargs=0, dest="browse", default=False, help=about)
        added.set_defaults(handler=run)
        return added

    def provider(to: ArgumentParser) -> None:
        to.add_argument("--provider", type=str.lower, choices=get_args(Provider))

    serve = command("serve", "cli.serve:serve", "run the MCP server")
    transport = serve.add_mutually_exclusive_group()
    transport.add_argument("--stdio", dest="transport", action="store_const", const="stdio", help="the default")
    transport.add_argument("--http", dest="transport", action="store_const", const="http", help="Streamable HTTP")
    serve.add_argument("--host", help="default: 127.0.0.1")
    serve.add_argument("--port", type=int, help="default: 8400")
    serve.add_argument(
        "--without", action="append", default=[], type=str.lower, choices=get_args(Provider), help="omit this cloud"
    )

    connect = command("connect", "cli.connect:connect", "write a client's MCP config, and install the skills")
    clients = "claude-code, claude-desktop, cursor, vscode, windsurf, opencode or goose"
    connect.add_argument("--client", required=True, help=clients)
    connect.add_argument("--agent", metavar="ROLE", default="", help="default: coder")
    connect.add_argument("--project-dir", metavar="DIR", default=".", help="default: this folder")
    connect.add_argument("--scope", choices=("project", "user"), help="default: project, where the client has it")
    connect.add_argument("--url", default="", help="use the cloud-pilot at this MCP address, not a local one")
    connect.add_argument("--replace", metavar="NAME", action="append", default=[], help="overwrite your own entry")
    connect.add_argument("--no-skills", action="store_true", help="install no skill")
    connect.add_argument("--yes", "-y", action="store_true", help="do not ask, except about a project's own servers")
    connect.add_argument("--dry-run", action="store_true", help="show the change, and write nothing")

    demo = command("demo", "demo.command:demo", "take a tour of an emulated AWS account")
    demo.add_argument("--serve", action="store_true", help="stay up, and print the config for your own client")
    demo.add_argument("--provider-mirror", metavar="FOLDER", default="", help="OpenTofu's providers, to download none")

    search = command("search", "cli.tools:search", "find an operation; with no words, browse", browses=True)
    search.add_argument("words", nargs="*")
    provider(search)
    search.add_argument("--service", default="")
    search.add_argument("--operation", default="", help="with --service: show this operation in full")
    search.add_argument("--limit", type=int)

    for name, text in (("query", "read from a cloud"), ("execute", "read from or change a cloud")):
        call = command(name, f"cli.tools:{name}", f"{text}, with one call or a script", browses=True)
        call.add_argument(
            "target", nargs="*", metavar="SERVICE ACTION", help="and any NAME=VALUE: ec2 DescribeVpcs MaxResults=5"
        )
        call.add_argument("--service", default="", help=SUPPRESS)
        call.add_argument("--action", "--operation", default="", help=SUPPRESS)
        call.add_argument("--params", metavar="JSON", help="the parameters, or @FILE")
        script = call.add_mutually_exclusive_group()
        script.add_argument("--code", default="", help="the body of an async JavaScript function")
        script.add_argument("--file", help="read the script from this file, or - for standard input")
        call.add_argument("--select", metavar="JMESPATH", default="")
        provider(call)
        call.add_argument("--account", default="")
        call.add_argument("--region", default="")
        if name == "execute":
            call.add_argument("--dry-run", action="store_true", help="preview the writes, and make none")
            call.add_argument("--change", metavar="ID", default="", help="run a previewed change")
            call.add_argument("--undo", metavar="ID", default="", help="prepare the reverse of a finished change")
            call.add_argument("--ticket", default="", help="a reference for the approver and the audit log")

    tofu = command("tofu", "cli.tofu:tofu", "manage a stack with OpenTofu")
    tofu.add_argument(
        "subcommand", type=str.lower, choices=get_args(Subcommand), metavar="SUBCOMMAND", help="%(choices)s"
    )
    tofu.add_argument("name", nargs="?", default="", metavar="WORKSPACE", help="for registry: what to look up")
    tofu.add_argument("--ask-approval", action="store_true", help="with --plan: wait for a person in any case")
    tofu.add_argument("--workspace", default="", help=SUPPRESS)
    for option, value, text in _TOFU_LISTS:
        tofu.add_argument(f"--{option}", metavar=value, action="append", default=[], help=f"{text} (repeatable)")
    for option, value, text in _TOFU_OPTIONS:
        tofu.add_argument(f"--{option}", metavar=value, default="", help=text)

    terraform = command("terraform", "cli.terraform:terraform", "read workspaces and runs from HCP Terraform")
    terraform.add_argument(
        "tool",
        metavar="TOOL",
        help="list-workspaces, get-workspace, get-workspace-overview, list-runs, get-run, get-run-plan-summary, "
        "get-run-policy-summary, get-run-cost-estimate or get-run-timeline",
    )
    terraform.add_argument("arguments", nargs="*", metavar="NAME=VALUE", help="such as workspaceName=web or runId=ID")

    add_host(commands, command)

    submit = command("submit", "cli.submit:submit", "put a tool call on the queue, to run once in the background")
    submit.add_argument("tool", type=str.lower, choices=get_args(Tool))
    submit.add_argument("--arguments", metavar="JSON", default="", help="the tool's arguments, or @FILE")
    submit.add_argument("--key", help="a job that is sent twice under one key runs once (default: a random one)")
    submit.add_argument("--ticket", default="", help="a reference for the approver and the audit log")

    approve = command("approve", "cli.approval:approve", "look at a waiting change, and approve it")
    approve.add_argument("id", nargs="?", default="", help="default: only list what waits")
    reject = command("reject", "cli.approval:reject", "reject a waiting change")
    reject.add_argument("id")
    reject.add_argument("--reason", default="", help="the agent is told this")
    cancel = command("cancel", "cli.cancel:cancel", "stop a script or change that is running")
    cancel.add_argument("id", nargs="?", default="", help="default: only list what is running")

    console = command("console", "cli.console:console", "open the web console, on this machine alone")
    console.add_argument("id", nargs="?", default="", help="the change to open; default: the only one that waits")
    console.add_argument("--port", type=int, help="default: that of approvalUrl, or if it is taken any that is free")
    console.add_argument("--no-browser", action="store_true", help="only print the link")

    add_hosts(commands, command)

    status = command(
        "status", "cli.tools:status", "show the accounts and your rights, or a change, job or stored result"
    )
    status.add_argument("id", nargs="?", default="")
    status.add_argument("--cursor", default="", help="show only this page")
    status.add_argument("--wait", type=float, default=0, metavar="SECONDS")

    audit = command("audit", "cli.audit:audit", "show the audit log; filters take * wildcards")
    for field in AUDIT_FILTERS:
        audit.add_argument(f"--{field}")
    audit.add_argument("--since", help="an age such as 2h or 7d, or an ISO time")
    audit.add_argument("--until")
    audit.add_argument("--limit", type=int, default=50, help="the latest so many; 0 for all (default: 50)")
    upkeep = audit.add_subparsers(metavar="ACTION")
    verify = command("verify", "cli.audit:verify", "check the log against its seals; exits with 1 on damage", upkeep)
    verify.add_argument("--archive", metavar="NAME", default="", help="check this archive, not the current log")
    command("seal", "cli.audit:seal", "seal the records that are not sealed yet", upkeep)
    archive = command("archive", "cli.audit:archive", "close the log so far as an archive, and go on", upkeep)
    archive.add_argument("--accept-damage", action="store_true", help="go on although the log does not verify")

    doctor = command("doctor", "cli.doctor:doctor", "check this machine and a project, or a live deployment")
    doctor.add_argument("--project-dir", metavar="DIR", default="", help="default: the working directory")
    doctor.add_argument("--agent", metavar="ROLE", default="", help="judge for this role, such as coder; default: any")
    doctor.add_argument("--url", help="check the deployment at this MCP address, with the key in $CLOUD_PILOT_TOKEN")

    catalog = commands.add_parser("catalog", help="build or inspect the catalog of operations")
    actions = catalog.add_subparsers(metavar="ACTION", required=True)
    refresh = command("refresh", "cli.catalog:refresh", "build the catalogs again, from the newest specs", actions)
    provider(refresh)
    refresh.add_argument("--from", dest="given", metavar="PATH", help="take the specs from this folder, zip or tar")
    refresh.add_argument("--afresh", action="store_true", help="do not hold the new catalog against the one in use")
    command("status", "cli.catalog:status", "show each catalog's size, source and age", actions)
    return parser
