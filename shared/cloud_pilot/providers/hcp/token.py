"""The API token: from the config or a variable or, in a deployment, from a secret of its own."""

import math
import re
import time

from cloud_pilot.config.connections import secret
from cloud_pilot.config.hcp import TOKEN_VARIABLE, HcpTerraform, token_secret
from cloud_pilot.config.recheck import RECHECK_SECONDS
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.errors import CredentialsError

_IN_A_HEADER = re.compile(r"[!-~]{1,4096}")


class Token:
    def __init__(self, config: HcpTerraform, wiring: Wiring | None) -> None:
        self._config = config
        self._fetched = (-math.inf, "")
        self._secrets = None
        self.place = "hcpTerraform.token" if config.token else config.token_env or TOKEN_VARIABLE
        if wiring:
            from cloud_pilot.store.aws_service import AwsService

            self._name = token_secret(wiring.stage)
            self.place = f"the secret {self._name}"
            self._secrets = AwsService("secretsmanager", f"secret {self._name}", wiring.region)

    def get(self) -> str:
        config = self._config
        value = self._stored() if self._secrets else secret("token", config.token, config.token_env, TOKEN_VARIABLE)
        # The HTTP library's own complaint about a bad header would quote it.
        if not _IN_A_HEADER.fullmatch(value := value.strip()):
            problem = "holds more than a token" if value else "has no token"
            raise CredentialsError(f"HCP Terraform cannot be asked: {self.place} {problem}. {self.remedy}")
        return value

    def forget(self) -> None:
        self._fetched = (-math.inf, "")

    @property
    def remedy(self) -> str:
        return f"The operator can put a user or team token in {self.place}."

    def _stored(self) -> str:
        assert self._secrets
        when, value = self._fetched
        if time.monotonic() - when >= RECHECK_SECONDS:
            value = self._secrets.call("get_secret_value", SecretId=self._name).get("SecretString", "")
            self._fetched = (time.monotonic(), value)
        return value
