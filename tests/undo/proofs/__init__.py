"""The writes that are proven to be undone. The coverage page is made from this table."""

from tests.undo.proofs import applications, identity, network, storage

CASES = [*network.CASES, *storage.CASES, *identity.CASES, *applications.CASES]
