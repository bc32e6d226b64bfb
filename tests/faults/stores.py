"""The few calls of DynamoDB and S3 that the stores make, in memory. On moto they would take half of a run's time."""

import operator
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.harness.wire import json_error, json_reply

_COMPARISONS = {"=": operator.eq, "<=": operator.le, ">": operator.gt}


def _holds(condition, item, values):
    """Raises for an expression that it does not know."""

    def compared(match):
        name, sign, (kind, value) = match[1], match[2], *values[match[3]].items()
        convert = float if kind == "N" else str
        return str(name in item and _COMPARISONS[sign](convert(item[name][kind]), convert(value)))

    text = re.sub(r"attribute_not_exists\((\w+)\)", lambda match: str(match[1] not in item), condition)
    text = re.sub(r"begins_with\((\w+), (:\w+)\)", lambda m: str(item[m[1]]["S"].startswith(values[m[2]]["S"])), text)
    text = re.sub(r"(\w+) (=|<=|>) (:\w+)", compared, text).replace("AND", "and").replace("OR", "or")
    assert re.fullmatch(r"(True|False|and|or|[ ()])+", text), condition
    return eval(text)


def _key(item):
    return item["pk"]["S"], item["sk"]["S"]


class Table:
    def __init__(self):
        self.items = {}

    def answer(self, request):
        asked, values = request.json, request.json.get("ExpressionAttributeValues")
        if request.action == "Query":
            return json_reply(self._query(asked, values))
        key = _key(asked.get("Item") or asked["Key"])
        old = self.items.get(key)
        if "ConditionExpression" in asked and not _holds(asked["ConditionExpression"], old or {}, values):
            return json_error("ConditionalCheckFailedException")
        if request.action == "PutItem":
            self.items[key] = asked["Item"]
        elif request.action == "DeleteItem":
            self.items.pop(key, None)
        else:
            assert request.action == "GetItem", request.action
        return json_reply({"Item" if request.action == "GetItem" else "Attributes": old} if old else {})

    def _query(self, asked, values):
        start = _key(asked["ExclusiveStartKey"]) if "ExclusiveStartKey" in asked else ()
        items = (item for key, item in sorted(self.items.items()) if key > start and key[0] == values[":group"]["S"])
        found = [item for item in items if _holds(asked["KeyConditionExpression"], item, values)]
        if len(found) < (limit := asked.get("Limit", len(found) + 1)):
            return {"Items": found}
        return {"Items": found[:limit], "LastEvaluatedKey": {name: found[limit - 1][name] for name in ("pk", "sk")}}


class Bucket:
    def __init__(self):
        self.objects = {}

    def answer(self, request):
        key = unquote("".join(request.path.split("/", 2)[2:]))
        if not key:
            query = dict(parse_qsl(urlsplit(request.url).query))
            keys = (
                k for k in sorted(self.objects) if k.startswith(query["prefix"]) and k > query.get("start-after", "")
            )
            listed = "".join(f"<Contents><Key>{each}</Key></Contents>" for each in keys)
            return 200, {}, f"<ListBucketResult>{listed}</ListBucketResult>".encode()
        if request.method == "GET":
            assert "Range" not in request.headers
            return (200, {}, self.objects[key]) if key in self.objects else s3_error("NoSuchKey", 404)
        if request.method == "DELETE":
            self.objects.pop(key, None)
        elif "If-None-Match" in request.headers and key in self.objects:
            return s3_error("PreconditionFailed", 412)
        else:
            self.objects[key] = request.body
        return 200, {}, b""


def s3_error(code, status):
    return status, {}, f"<Error><Code>{code}</Code><Message>as the test asked</Message></Error>".encode()
