import re
from pathlib import Path

import pytest

from cloud_pilot.catalog.freshness import fingerprint
from cloud_pilot.catalog.search.language import Language
from cloud_pilot.catalog.search.names import Naming
from cloud_pilot.catalog.search.tables import read_known
from cloud_pilot.catalog.search.vocabulary import read_vocabulary
from cloud_pilot.catalog.search.words import key, name_words, stem, words


@pytest.fixture(scope="module")
def vocabulary(each_catalog):
    return read_vocabulary(each_catalog.provider)


def test_every_service_in_the_vocabulary_exists(each_catalog, vocabulary):
    named = {*vocabulary.popularity, *vocabulary.names, *vocabulary.parts}
    assert named - {service.name for service, _ in each_catalog.services} == set()


def test_every_operation_and_resource_in_the_vocabulary_exists(each_catalog, vocabulary):
    named = set(vocabulary.tasks).union(vocabulary.lent, *vocabulary.commands.values())
    naming = Naming(vocabulary, Language(**vocabulary.language))
    operations, resources = set(), set()
    for service in {service for service, _ in (*named, *vocabulary.resources)}:
        for (name,) in each_catalog.rows("SELECT name FROM operations WHERE service = ?", service):
            parsed = naming.parse(name)
            operations |= {(service, name), (service, parsed.short)}
            resources.add((service, parsed.resource))
    assert (named - operations, vocabulary.resources.keys() - resources) == (set(), set())


def test_every_part_of_a_service_has_operations(each_catalog, vocabulary):
    for service, parts in vocabulary.parts.items():
        names = [entry.name for entry in each_catalog.entries(service)]
        for part, pattern in parts.items():
            assert any(re.search(pattern, name) for name in names), part


def test_every_concept_goes_by_words_that_the_cloud_has(each_catalog, vocabulary):
    meant = {key(words(name)): name for _, name in vocabulary.borrowed}
    assert [meant[term] for term in meant.keys() - read_known(each_catalog, meant)] == []


def test_every_verb_group_has_its_neighbours():
    vocabulary = read_vocabulary("aws")
    groups, near = set(vocabulary.language["verbs"]), vocabulary.language["near"]
    assert set(near) == groups | {"none", "plural"}
    assert set().union(*near.values()) <= groups | {"other"}


@pytest.mark.parametrize(
    "forms",
    ["policy policies", "alias aliases", "status statuses", "address addresses", "stop stopped stopping", "vm vms"],
)
def test_forms_of_a_word_share_a_stem(forms):
    assert len({stem(form) for form in forms.split()}) == 1


@pytest.mark.parametrize(
    ("one", "other"), [("settings", "set"), ("findings", "find"), ("https", "http"), ("ecs", "ec")]
)
def test_different_words_keep_different_stems(one, other):
    assert stem(one) != stem(other)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("ListWebACLs", "list web acls"),
        ("DescribeDBInstances", "describe db instances"),
        ("GetEC2InstanceRecommendations", "get ec2 instance recommendations"),
        ("instances.setLabels", "instances set labels"),
    ],
)
def test_a_name_splits_into_its_words(name, parts):
    assert name_words(name) == parts.split()


def test_a_catalog_is_out_of_date_when_the_phrases_that_it_borrows_change(monkeypatch):
    def after_editing(pattern):
        monkeypatch.setattr(
            Path, "read_bytes", lambda path: read(path) + b"#" * bool(re.search(pattern, path.as_posix()))
        )
        return fingerprint.__wrapped__("aws")

    read, before = Path.read_bytes, fingerprint("aws")
    assert after_editing("/data/huawei/tasks/") != before
    assert after_editing("/readers/huawei") == before
