"""AWS as a run meets it: moto, called in this process, the stores, and an STS whose keys can expire."""

import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

import boto3
from botocore.awsrequest import AWSPreparedRequest, HeadersDict
from botocore.httpsession import URLLib3Session
from moto.core import responses
from moto.core.base_backend import BackendDict
from moto.core.botocore_stubber import BotocoreStubber
from moto.core.model_instances import reset_model_data

from tests.faults.inside import sent_to
from tests.faults.stores import Bucket, Table, s3_error
from tests.harness.wire import json_error, xml_error
from tests.store.on_aws import BUCKET, KEY, TABLE

ACCOUNT, REGION, STAGE = "123456789012", "us-east-1", "test"
ROLES = f"arn:aws:iam::{ACCOUNT}:role/"
_ROLE_KEY = "ASIAROLE"
_REFUSALS = {
    "throttle": {"s3": ("SlowDown", 503), "sts": ("Throttling", 400), "lambda": ("TooManyRequestsException", 429)},
    "error": {"s3": ("InternalError", 500)},
    "expired": {"s3": ("ExpiredToken", 400), "sts": ("ExpiredToken", 403)},
}
_USUAL = {"throttle": ("ThrottlingException", 400), "error": ("InternalFailure", 500), "expired": ("ExpiredToken", 403)}

_moto = BotocoreStubber()
responses.method_names_from_class = cache(responses.method_names_from_class)
_client = cache(lambda service: boto3.client(service, REGION, endpoint_url="http://127.0.0.1:1"))


@dataclass
class Request:
    method: str
    url: str
    headers: dict
    body: bytes

    def __post_init__(self):
        self.key, _, _, self.service, _ = re.search(r"Credential=([^,]+)", self.headers["Authorization"])[1].split("/")
        self.path = urlsplit(self.url).path
        self.is_for_cloud = self.key.startswith(_ROLE_KEY)
        self.action = self.headers.get("X-Amz-Target", "").rpartition(".")[2] or self.method
        if self.service == "sts":
            self.action = dict(parse_qsl(self.body.decode()))["Action"]

    @cached_property
    def json(self):
        return json.loads(self.body)

    def refusal(self, kind):
        code, status = _REFUSALS[kind].get(self.service, _USUAL[kind])
        if self.service == "s3":
            return s3_error(code, status)
        return xml_error(code, status) if self.service == "sts" else json_error(code, status)


class Aws:
    def __init__(self):
        BackendDict.reset()
        reset_model_data()
        self._issued = self._valid_from = 0
        self.table, self.bucket, self._settings = Table(), Bucket(), {}

    def expire_keys(self):
        """All that have been given out for roles."""
        self._valid_from = self._issued

    def has_expired(self, request):
        return request.is_for_cloud and int(request.key.removeprefix(_ROLE_KEY)) < self._valid_from

    def answer(self, request):
        if request.service == "sts":
            return self._sts(request.action)
        if store := {"dynamodb": self.table, "s3": self.bucket}.get(request.service):
            return store.answer(request)
        if request.action in ("GetParameter", "GetSecretValue"):
            return self._settings.get(request.body) or self._settings.setdefault(request.body, self._moto(request))
        return self._moto(request)

    def _moto(self, request):
        # moto tells services apart by this name. Nothing connects to it.
        url = re.sub(r"^http://[^/]+", f"https://{request.service}.{REGION}.amazonaws.com", request.url)
        prepared = AWSPreparedRequest(request.method, url, HeadersDict(request.headers), request.body, False)
        status, headers, body = _moto.process_request(prepared)
        body = body.encode() if isinstance(body, str) else body or b""
        return status, {name: str(value) for name, value in headers.items()}, body

    def call(self, service, method, **params):
        """As the owner of the account, whom no fault meets."""
        with patch.object(URLLib3Session, "send", sent_to(lambda *request: self.answer(Request(*request)))):
            return getattr(_client(service), method)(**params)

    def deploy(self, config):
        wiring = {
            "stage": STAGE,
            "region": REGION,
            "url": "https://pilot.example.com",
            "table": TABLE,
            "bucket": BUCKET,
        }
        wiring |= {name: queue_url(f"cloud-pilot-{name}") for name in ("submitQueue", "setAsideQueue", "workQueue")}
        wiring |= {"searchFunction": "search", "executeFunction": "execute", "eventBus": "cloud-pilot-events"}
        wiring |= {"readRole": f"{ROLES}cloud-pilot-read", "writeRole": f"{ROLES}cloud-pilot-write"}
        wiring["apiKeySecret"] = "cloud-pilot/unused"
        for name, value in (("configSecret", json.dumps(config)), ("storeKeySecret", KEY)):
            wiring[name] = self.call("secretsmanager", "create_secret", Name=name, SecretString=value)["ARN"]
        return wiring

    def _sts(self, action):
        fields = f"<Account>{ACCOUNT}</Account><Arn>arn:aws:sts::{ACCOUNT}:assumed-role/pilot/run</Arn>"
        if action == "AssumeRole":
            fields = (
                f"<Credentials><AccessKeyId>{_ROLE_KEY}{self._issued:012}</AccessKeyId>"
                "<SecretAccessKey>dummy-role-secret</SecretAccessKey><SessionToken>dummy-role-token</SessionToken>"
                "<Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>"
            )
            self._issued += 1
        return 200, {}, f"<Response><{action}Result>{fields}</{action}Result></Response>".encode()


def queue_url(name):
    return f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}"
