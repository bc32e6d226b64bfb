import re

import pytest

from cloud_pilot.catalog.model import Access
from cloud_pilot.catalog.readers.aws.listings import load
from cloud_pilot.catalog.secret_names import is_secret_name

pytestmark = pytest.mark.slow


def rows(table):
    return [(key, entry) for key, entries in load("secrets.toml")[table].items() for entry in entries]


def test_every_member_named_like_a_credential_is_marked_or_exempted(members, covered_by):
    exempt = {(service, entry) for key, entry in rows("plain") for service in covered_by(key)}
    credential = re.compile(
        r"(password|passphrase|secret|secretaccesskey|secretkey|privatekey|apikey|sharedkey|credentials?|userdata"
        r"|(access|refresh|session|auth|authorization|bearer|security|identity)token)$",
        re.IGNORECASE,
    )
    missed = {
        f"{service}:{owner}.{name}"
        for service, owner, name, member, inner in members
        if credential.search(name) and inner.kind in ("string", "binary") and not inner.enum and not member.secret
        if not {(service, name), (service, f"{owner}.{name}")} & exempt
    }
    assert missed == set()


def test_identifiers_are_never_marked(members):
    identifier = re.compile(r"(Arn|ARN|Id|ID|Name|Identifier)s?$|^[cC]lient(Request)?Token$")
    assert {f"{s}:{name}" for s, _, name, member, _ in members if member.secret and identifier.search(name)} == set()


def test_paging_tokens_are_never_marked(catalog, operations):
    marked = []
    for call, operation in operations.items():
        shapes, paging = catalog.shapes(operation.service), operation.paging
        for root, paths in ((operation.input, paging.inputs), (operation.output, paging.outputs)) if paging else ():
            for path in paths:
                shape = shapes(root)
                for name in path.split("."):
                    if member := shape.members.get(name):
                        marked += [f"{call} {path}"] * member.secret
                        shape = shapes(member.shape)
    assert marked == []


def test_every_secret_operation_returns_a_marked_member(catalog, operations):
    def holds_secret(shapes, name, depth):
        shape = shapes(name)
        inner = [shape.item] if shape.item else [member.shape for member in shape.members.values()]
        return any(member.secret for member in shape.members.values()) or (
            depth > 0 and any(holds_secret(shapes, each, depth - 1) for each in inner)
        )

    secret = {call: op for call, op in operations.items() if op.access is Access.SECRET}
    assert [call for call, op in secret.items() if not holds_secret(catalog.shapes(op.service), op.output, 6)] == []


@pytest.mark.parametrize("table", ["secret", "plain"])
def test_every_listed_member_exists_and_is_marked_as_listed(members, covered_by, table):
    found = {
        (service, entry)
        for service, owner, name, member, _ in members
        if member.secret == (table == "secret")
        for entry in (name, f"{owner}.{name}")
    }
    assert [(key, e) for key, e in rows(table) if not any((service, e) in found for service in covered_by(key))] == []


def test_names_of_secrets_are_recognised_in_any_style():
    names = """
        password DB_PASSWORD PGPASSWORD db_pass MasterUserPassword clientSecret aws_secret_access_key x-api-key
        GITHUB_TOKEN SecretString PRIVATE_KEY_PEM /prod/db/password db_password_prod SECRET_KEY_BASE password2
        Authorization SSECustomerKey
    """
    assert [name for name in names.split() if not is_secret_name(name)] == []


def test_names_about_secrets_are_not():
    names = """
        SecretId SecretArn secretName PasswordLastUsed PasswordPolicy MinimumPasswordLength NextToken nextPageToken
        ClientToken ClientRequestToken KmsKeyId AccessKeyId HttpTokens Key value compass mapping require_password 42
    """
    assert [name for name in names.split() if is_secret_name(name)] == []
