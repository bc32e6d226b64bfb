"""The three places for hosts' credentials: files, Secrets Manager and Vault."""

import json
import sys
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from cloud_pilot.config.load import Settings
from cloud_pilot.config.vault import VaultAuth, mount_and_folder
from cloud_pilot.errors import CredentialsError, UnavailableError
from cloud_pilot.store.aws_service import AwsService
from cloud_pilot.store.folder_blobs import FolderBlobs


class Secrets(Protocol):
    """Texts under names of letters, digits and `. _ -`. A name is used once, so writing needs no right to read."""

    def create(self, name: str, text: str) -> None: ...

    def get(self, name: str) -> str | None: ...

    def delete(self, name: str) -> None:
        """For good, and whether or not it is there."""


def open_secrets(settings: Settings) -> Secrets:
    config, store = settings.config, settings.config.store
    if config.hosts.credentials == "vault":
        return VaultSecrets(config.auth.vault, settings.home)
    if config.hosts.credentials == "secrets-manager":
        prefix = config.hosts.secret_prefix
        what = f"Secrets Manager path {prefix}"
        service = AwsService("secretsmanager", what, store.region, profile=store.profile, endpoint=store.endpoint)
        return SecretsManager(service, prefix)
    return FileSecrets(settings.home / "host-credentials")


class FileSecrets:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = FolderBlobs(folder)

    def create(self, name: str, text: str) -> None:
        self._files.put(name, text.encode())

    def get(self, name: str) -> str | None:
        if (data := self._files.get(name)) is None:
            return None
        if sys.platform != "win32" and (self._folder / name).stat().st_mode & 0o077:
            raise CredentialsError(f"Others have access to {self._folder / name}. Run `chmod 600` on it.")
        return data.decode(errors="replace")

    def delete(self, name: str) -> None:
        self._files.delete(name)


class SecretsManager:
    _GONE = ("ResourceNotFoundException",)

    def __init__(self, service: AwsService, prefix: str) -> None:
        self._service, self._prefix = service, prefix

    def create(self, name: str, text: str) -> None:
        self._service.call("create_secret", Name=f"{self._prefix}/{name}", SecretString=text)

    def get(self, name: str) -> str | None:
        answer = self._service.call("get_secret_value", SecretId=f"{self._prefix}/{name}", expect=self._GONE)
        return answer.get("SecretString")

    def delete(self, name: str) -> None:
        self._service.call(
            "delete_secret", SecretId=f"{self._prefix}/{name}", ForceDeleteWithoutRecovery=True, expect=self._GONE
        )


class VaultSecrets:
    """In a KV version 2 engine."""

    def __init__(self, login: VaultAuth, base: Path) -> None:
        from cloud_pilot.store.vault_client import VaultClient

        self._client = VaultClient(login, base)
        self._mount, self._folder = mount_and_folder(f"{login.secret_path.strip('/')}/hosts")

    def create(self, name: str, text: str) -> None:
        # An engine with cas_required takes no write that does not say which version it replaces.
        body = {"options": {"cas": 0}, "data": {"sealed": text}}
        self._request("POST", "data", name, (200,), json.dumps(body).encode())

    def get(self, name: str) -> str | None:
        status, body = self._request("GET", "data", name, (200, 404))
        try:
            return None if status == 404 else str(json.loads(body)["data"]["data"]["sealed"])
        except (ValueError, LookupError, TypeError):
            return ""

    def delete(self, name: str) -> None:
        self._request("DELETE", "metadata", name, (200, 204))

    def _request(
        self, method: str, part: str, name: str, expected: tuple[int, ...], body: bytes | None = None
    ) -> tuple[int, bytes]:
        folder = f"{self._mount}/{part}/{self._folder}"
        status, answer = self._client.request(method, quote(f"{folder}/{name}"), body)
        if status not in expected:
            raise UnavailableError(
                f"Vault at {self._client.address} answered {status} to a {method} under {folder}. Check that "
                f"{self._mount} is a KV version 2 engine, and that the login's policy allows this.",
                code="store_unavailable",
            )
        self._client.keep_logged_in()
        return status, answer
