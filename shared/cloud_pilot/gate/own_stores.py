"""Recognises a call that would reach the product's own stores, OpenTofu's state, or a part of its deployment."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from cloud_pilot.config.model import Config
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.jsontext import document_in
from cloud_pilot.spelling import fold

# Fields whose content is only kept or shown, and never followed.
_INERT = frozenset({"description", "comment", "tags", "tagset", "tagging"})
_INERT_IN = {
    "s3": frozenset({"body", "key", "prefix", "metadata"}),
    "dynamodb": frozenset({"item", "key", "keys", "expressionattributevalues", "exclusivestarttablename"}),
    "sqs": frozenset({"messagebody"}),
    "sns": frozenset({"message"}),
    "logs": frozenset({"message", "filterpattern", "querystring"}),
}
# A field with such a name takes its meaning from the field around it, or from a resource type beside it.
_GENERIC = re.compile(r"(resource|physicalresource)?(name|path|id|identifier)s?|value|uri|url")
_BUCKET_FIELD = re.compile(r"(?!.*(key|prefix)$).*(bucket|s3|copysource|location)")
_RESOURCE_TYPE = re.compile(r"AWS::(S3|DynamoDB)::\w+|arn:[\w-]+:states:::(?:aws-sdk:)?(s3|dynamodb):.*")
_END = r"(?![\w-]|\.[\w-])"
_S3_HOST = r"(s3|bucket\.vpce)[\w.-]{0,120}\.(amazonaws\.com(\.cn)?|api\.aws)"
_PARTIQL_LITERAL_OR_NAME = re.compile(r"""'[^']*'|("[^"]*")""")
_API_ID = re.compile(r"https://(\w+)\.execute-api\.")
# Whoever can change the pool that people sign in to can make an approver, whether it is the stack's or the operator's.
_COGNITO_ISSUER = re.compile(r"https://(?:issuer-)?cognito-idp\.[\w.-]+/([\w-]+)/?")
# Every role that an agent creates has to name the deployment's boundary, which IAM itself keeps from being changed.
_BOUNDARY = re.compile(r":policy/cloud-pilot/(\w+)/cloud-pilot-\1-boundary(?![\w./-])")


class _Store(NamedTuple):
    bucket: str
    table: str
    endpoint: str


def touched(config: Config, service: str, params: Any, wiring: Wiring | None = None, operation: str = "") -> str | None:
    """Such as "the S3 bucket acme-pilot", or None. A table of the same name in another account or region counts."""
    if config.hosts.credentials == "secrets-manager":
        prefix = f"{config.hosts.secret_prefix}/"
        is_unnamed = operation == "BatchGetSecretValue" and (params.get("Filters") or not params.get("SecretIdList"))
        if is_unnamed or any(_texts((prefix.lower(),), service, params)):
            return f"the hosts' credentials under {prefix}"
    stores, issuer = _stores(config), _COGNITO_ISSUER.fullmatch(config.http.oauth.issuer)
    pool = issuer[1] if issuer else ""
    if not (stores or pool):
        return None
    names = [name.lower() for name in (pool, *(each for store in stores for each in store[:2])) if name]
    for label, text in _texts((*names, *(_marks(wiring) if wiring else ())), service, params):
        if pool and re.search(rf"(?<![\w-]){pool}(?!\w)", text, re.IGNORECASE):
            return f"the Cognito pool {pool}"
        for store in stores:
            table, bucket = _references(store)
            if store.bucket and (bucket.search(text) or _names_bucket(store.bucket, label, text)):
                return f"the S3 bucket {store.bucket}"
            if store.table and (table.search(text) or _names_table(store.table, service, label, text)):
                return f"the DynamoDB table {store.table}"
        if wiring and (found := _named(wiring).search(text if label == "policyarn" else _BOUNDARY.sub("", text))):
            return f"a part of the deployment {wiring.stage} ({found[0]})"
    return None


def _stores(config: Config) -> list[_Store]:
    store, state = config.store, {fold(key): value for key, value in config.tofu.state_config.items()}
    found = [] if store.type == "embedded" else [_Store(store.bucket, store.table, store.endpoint)]
    if config.tofu.state_backend == "s3":
        found.append(_Store(*(str(state.get(key) or "") for key in ("bucket", "dynamodbtable", "endpoint"))))
    return found


@cache
def _marks(wiring: Wiring) -> tuple[str, ...]:
    """The name of each part of a deployment starts with one of these. Its API, pool and edges' identities go by ids."""
    # Cognito's sign-in and recovery calls name only the client, and IAM is not asked about them.
    pool = (wiring.user_pool, wiring.user_pool_client)
    ids = (*_API_ID.findall(wiring.url), *pool, wiring.google_edge, wiring.azure_edge)
    return f"cloud-pilot-{wiring.stage}", f"cloud-pilot/{wiring.stage}", *(each.lower() for each in ids if each)


@cache
def _named(wiring: Wiring) -> re.Pattern[str]:
    marks = "|".join(map(re.escape, _marks(wiring)))
    return re.compile(rf"(?<![\w-])({marks})(?!\w)[\w./-]{{0,100}}", re.IGNORECASE)


@cache
def _references(store: _Store) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The forms that mean the table, and the bucket, in whatever field or document they stand."""
    table, bucket = re.escape(store.table), re.escape(store.bucket)
    yaml_value = r"""["']?\s{0,80}:\s{0,80}["']?"""
    bucket_forms = [
        rf"(:s3:::|\bs3[an]?://|(?<![\w.-]){_S3_HOST}(:\d+)?/+){bucket}{_END}",
        rf"(?<![\w.-]){bucket}\.{_S3_HOST}",
        rf"Bucket(Name)?{yaml_value}{bucket}{_END}",
    ]
    if store.endpoint:
        host = re.escape(urlsplit(store.endpoint).netloc)
        bucket_forms.append(rf"//({host}/+{bucket}{_END}|{bucket}\.{host})")
    table_forms = rf"(:dynamodb:[^:\s]{{0,40}}:[^:\s]{{0,40}}:(global-)?table/|^table/|\bdynamodb://){table}{_END}"
    return re.compile(table_forms), re.compile("|".join(bucket_forms), re.IGNORECASE)


def _names_bucket(bucket: str, label: str, text: str) -> bool:
    return bool(_BUCKET_FIELD.match(label)) and re.split(r"[/:|]", text.strip().lstrip("/").lower())[0] == bucket


def _names_table(table: str, service: str, label: str, text: str) -> bool:
    name = re.escape(table)
    if "AWS::DynamoDB::" in text and re.search(rf"""TableName["']?\s*:\s*["']?{name}{_END}""", text):
        return True
    if "dynamo" not in service + label:
        return False
    if label.endswith("statement"):
        # A comment or an Ion literal can hold a lone quote, and then there is no telling what is inside a string.
        if not re.search(r"--|/\*|`", text):
            text = _PARTIQL_LITERAL_OR_NAME.sub(r" \1 ", text)
        return bool(re.search(rf"(?<![\w-]){name}(?![\w-])", text, re.IGNORECASE))
    return text.strip() == table and ("table" in label or "dynamo" in label)


def _texts(names: tuple[str, ...], service: str, params: Any) -> Iterator[tuple[str, str]]:
    """Each string that has one of the names in it, also inside JSON text, with a label for what its field means."""
    inert = _INERT | _INERT_IN.get(service, frozenset())
    pending: list[tuple[str, Any]] = [("", params)]
    while pending:
        label, value = pending.pop()
        if isinstance(value, dict):
            if label.endswith("requestitems"):
                yield from (("dynamodb table", str(name)) for name in value)
            pending.extend(_fields(label, value, inert))
        elif isinstance(value, list | tuple):
            pending.extend((label, item) for item in value)
        elif isinstance(value, str):
            if (document := document_in(value)) is not None:
                pending.append((label, document))
                continue
            text = unquote(value)
            if any(name in text.lower() for name in names):
                yield from ((label, each) for each in {value, text})


def _fields(label: str, value: dict[Any, Any], inert: frozenset[str]) -> Iterator[tuple[str, Any]]:
    types = (_RESOURCE_TYPE.fullmatch(item) for item in value.values() if isinstance(item, str))
    kind = next(((found[1] or found[2]).lower() for found in types if found), "")
    for key, item in value.items():
        field = str(key).lower()
        # In a template, a resource can have any name, "Description" too.
        if field in inert and not (field in _INERT and isinstance(item, dict) and "Type" in item):
            continue
        if _GENERIC.fullmatch(field):
            yield f"{kind} {label[-80:]} {field}", item
        elif "dynamo" in kind + label and (isinstance(item, dict | list) or document_in(item) or "table" in field):
            yield f"dynamodb {field}", item
        else:
            yield field, item
