"""The error tree. Every message names the cause and the remedy, and is safe to show to the caller."""


class PilotError(Exception):
    """A failure that the caller can act on. `code` is stable, for programs."""

    code = "error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code:
            self.code = code

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


class ConfigError(PilotError):
    code = "invalid_config"


class InputError(PilotError):
    code = "invalid_input"


class NotFoundError(PilotError):
    code = "not_found"


class RefusedError(PilotError):
    """The gate said no, and nothing was sent."""

    code = "denied"


class LimitError(PilotError):
    code = "limit_exceeded"


class ScriptError(PilotError):
    code = "script_error"


class UnavailableError(PilotError):
    """Something that the product itself needs, such as its catalog or audit log, is not there."""

    code = "unavailable"


class CredentialsError(PilotError):
    code = "credentials"


class CloudError(PilotError):
    """The cloud refused or failed a request. `code` is the cloud's own where it gave one."""

    code = "cloud_error"

    def __init__(
        self, message: str, *, code: str | None = None, status: int | None = None, request_id: str | None = None
    ) -> None:
        super().__init__(message, code=code)
        self.status = status
        self.request_id = request_id


class OutcomeUnknownError(CloudError):
    """A write left, and no answer says whether it took effect."""

    code = "outcome_unknown"
