"""A few AWS operations that cost almost no CPU, where moto's own would be the limit.

`python -m bench.large.cloud PORT SECONDS` answers each request that much later.
"""

import asyncio
import json
import re
import sys
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Reply = tuple[int, str]

REGIONS = [
    *("us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1"),
    *("eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "ap-south-1"),
    *("ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-southeast-1", "ap-southeast-2"),
]
FIRST_ACCOUNT = 100_000_000_000
_OBJECT = (
    "<Contents><Key>{}</Key><LastModified>2026-01-05T09:{:02}:{:02}.000Z</LastModified>"
    "<ETag>&quot;{:032x}&quot;</ETag><Size>{}</Size><StorageClass>STANDARD</StorageClass></Contents>"
)
_groups: dict[str, dict[str, Any]] = {}


def refuses_role(account: int) -> bool:
    return account % 10 == 9


def refuses_region(account: int, region: str) -> bool:
    return account % 3 == 0 and region in ("sa-east-1", "ap-south-1")


def key_of(number: int) -> str:
    return f"logs/2026/01/part-{number:08}.json.gz"


def _refusal(code: str) -> Reply:
    error = f"<Error><Code>{code}</Code><Message>Not allowed here.</Message></Error>"
    return 403, f"<Response><Errors>{error}</Errors>{error}</Response>"


def _query(form: dict[str, str], account: int, region: str) -> Reply:
    wanted = int(form["RoleArn"].split(":")[4]) if "RoleArn" in form else account
    match action := form["Action"]:
        case "AssumeRole" if refuses_role(wanted):
            return _refusal("AccessDenied")
        case "AssumeRole":
            body = (
                f"<Credentials><AccessKeyId>ROLE{wanted}</AccessKeyId><Expiration>2099-01-01T00:00:00Z</Expiration>"
                f"<SecretAccessKey>dummy-secret-{wanted}</SecretAccessKey>"
                f"<SessionToken>dummy-token-{wanted}</SessionToken></Credentials>"
            )
        case "GetCallerIdentity":
            body = f"<Account>{account}</Account><Arn>arn:aws:sts::{account}:assumed-role/pilot/bench</Arn>"
        case "DescribeRegions":
            items = "".join(f"<item><regionName>{name}</regionName></item>" for name in REGIONS)
            return 200, f"<Response><regionInfo>{items}</regionInfo></Response>"
        case "DescribeVpcs" if not refuses_region(account, region):
            vpc = f"<vpcId>vpc-{region}</vpcId><ownerId>{account}</ownerId><cidrBlock>10.0.0.0/16</cidrBlock>"
            return 200, f"<Response><vpcSet><item>{vpc}</item></vpcSet></Response>"
        case _:
            return _refusal("UnauthorizedOperation")
    return 200, f"<Response><{action}Result>{body}</{action}Result></Response>"


def _objects(path: str) -> Reply:
    """The bucket `objects-N` has N."""
    url = urlsplit(path)
    total, start = int(url.path.rpartition("-")[2]), int(dict(parse_qsl(url.query)).get("continuation-token", 0))
    end = min(start + 1_000, total)
    items = "".join(_OBJECT.format(key_of(n), n // 60 % 60, n % 60, n, n) for n in range(start, end))
    more = f"<NextContinuationToken>{end}</NextContinuationToken>" * (end < total)
    facts = f"<IsTruncated>{str(end < total).lower()}</IsTruncated><KeyCount>{end - start}</KeyCount>"
    return 200, f"<ListBucketResult>{facts}{more}{items}</ListBucketResult>"


def _logs(action: str, params: dict[str, Any]) -> Reply:
    """A prefix finds only the group of exactly that name, and no prefix finds all."""
    name, answer = params.get("logGroupName") or params.get("logGroupNamePrefix", ""), dict[str, Any]()
    match action:
        case "DescribeLogGroups":
            answer["logGroups"] = [_groups[name]] if name in _groups else [] if name else list(_groups.values())
        case "CreateLogGroup":
            _groups[name] = {"logGroupName": name, "creationTime": 1, "storedBytes": 0}
        case _ if name not in _groups:
            return 400, json.dumps({"__type": "ResourceNotFoundException", "message": "There is no such group."})
        case "DescribeLogStreams":
            answer["logStreams"] = []
        case "DeleteLogGroup":
            del _groups[name]
        case "PutRetentionPolicy":
            _groups[name]["retentionInDays"] = params["retentionInDays"]
        case "DeleteRetentionPolicy":
            del _groups[name]["retentionInDays"]
    return 200, json.dumps(answer)


def _answer(head: str, body: str) -> Reply:
    if head.startswith("GET"):
        return _objects(head.split()[1])
    if target := re.search(r"X-Amz-Target: \w+\.(\w+)", head):
        return _logs(target[1], json.loads(body))
    key, _, region = head.partition("Credential=")[2].split("/")[:3]
    return _query(dict(parse_qsl(body)), int(key[4:]) if key.startswith("ROLE") else FIRST_ACCOUNT, region)


class _Connection(asyncio.Protocol):
    def __init__(self, seconds: float) -> None:
        self._seconds, self._received = seconds, ""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data.decode()
        head, gap, body = self._received.partition("\r\n\r\n")
        length = re.search(r"Content-Length: (\d+)", head)
        if gap and len(body) >= int(length[1] if length else 0):
            self._received = ""
            status, text = _answer(head, body)
            reply = f"HTTP/1.1 {status} -\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
            asyncio.get_running_loop().call_later(self._seconds, self._transport.write, reply)


async def _serve(port: int, seconds: float) -> None:
    loop = asyncio.get_running_loop()
    await (await loop.create_server(lambda: _Connection(seconds), "127.0.0.1", port, backlog=1024)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), float(sys.argv[2])))
