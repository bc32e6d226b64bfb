"""What tofu gets of the server's environment."""

import pytest

from tests.harness.hcp_world import TOKEN
from tests.harness.tofu import TOFU, data


@pytest.mark.slow
def test_tofu_is_not_given_the_token_of_hcp_terraform(start, tmp_path, monkeypatch):
    """Unconfined, so that the stand-in for the program can write down what it got."""
    monkeypatch.setenv("TERRAFORM_API_TOKEN", TOKEN)
    (spy := tmp_path / "spy").write_text(f'#!/bin/sh\n(echo "$@"; export -p) >> {tmp_path}/seen\nexec {TOFU} "$@"\n')
    spy.chmod(0o755)
    agent = start(tofu={"binary": str(spy), "confinement": "off"}, config={"hcpTerraform": {"organization": "acme"}})
    assert agent.tofu("plan", "shop", hcl=data(a=1))["plan"]["add"] == 1
    seen = (tmp_path / "seen").read_text()
    assert ("plan" in seen, TOKEN in seen, "TERRAFORM_API" in seen) == (True, False, False)
