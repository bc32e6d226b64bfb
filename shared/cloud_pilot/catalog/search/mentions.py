"""Tells which clouds a query names."""

import re

_NAMES = re.compile(
    r"(?<![a-z0-9])(?:(?P<aws>aws|amazon)|(?P<azure>azure(?:rm)?|microsoft(?=\.[a-z])|^az(?= ))"
    r"|(?P<gcp>gcp|gcloud|gsutil|google(?=_| cloud)|^google|^bq(?= ))|(?P<alibaba>alibaba|aliyun|alicloud|ossutil)"
    r"|(?P<huawei>huawei(?:cloud)?|hcloud|obsutil))(?![a-z0-9])"
)


def clouds_named(query: str) -> list[str]:
    return [*dict.fromkeys(str(found.lastgroup) for found in _NAMES.finditer(query.strip().lower()))]
