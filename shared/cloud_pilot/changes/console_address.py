"""Where the console is, if there is one."""

from cloud_pilot.config.model import Config
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Records

HOST = "127.0.0.1"
DEFAULT_PORT = 8401
LEASE_SECONDS = 15.0
_PLACE = ("console", "address")


def change_path(change_id: str) -> str:
    return f"/console/changes/{change_id}"


def has_hosted_console(config: Config) -> bool:
    oauth = config.http.oauth
    return oauth.is_brokered and any(config.roles[name].approver for name in oauth.roles)


class ConsoleAddress:
    """A console on loopback says where it is for as long as it runs, to the processes of its own machine."""

    def __init__(self, records: Records, config: Config) -> None:
        self._records = records
        self._hosted = config.http.base_url if has_hosted_console(config) else ""
        self._is_local = config.store.type == "embedded"

    @property
    def is_on_loopback(self) -> bool:
        """Whether `link` leads to a console that only this machine reaches, and that may have yet to be started."""
        return self._is_local and not self._hosted

    def link(self, change_id: str) -> dict[str, str]:
        """`approvalUrl`, or nothing."""
        origin = self._hosted
        if self.is_on_loopback:
            running = self._records.get(*_PLACE)
            origin = running.value["origin"] if running else f"http://{HOST}:{DEFAULT_PORT}"
        return {"approvalUrl": origin + change_path(change_id)} if origin else {}

    def renew(self, origin: str) -> None:
        """Of two consoles, the first keeps the place."""
        held = self._records.get(*_PLACE) if self._is_local else None
        if self._is_local and (held is None or held.value["origin"] == origin):
            value, version = {"v": FORMAT, "origin": origin}, held.version if held else None
            self._records.put(*_PLACE, value, ttl=LEASE_SECONDS, replaces=version, durable=False)

    def withdraw(self, origin: str) -> None:
        if self._is_local and (held := self._records.get(*_PLACE)) and held.value["origin"] == origin:
            self._records.delete(*_PLACE)
