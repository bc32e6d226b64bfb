"""Turns botocore's exceptions into errors that say what happened and what to do."""

from botocore import exceptions

from cloud_pilot.errors import (
    CloudError,
    CredentialsError,
    InputError,
    PilotError,
    UnavailableError,
)
from cloud_pilot.providers.aws.credentials import remedy
from cloud_pilot.providers.contract import Account

REJECTED_CREDENTIALS = frozenset(
    {
        "AuthFailure",
        "ExpiredToken",
        "ExpiredTokenException",
        "InvalidAccessKeyId",
        "InvalidClientTokenId",
        "InvalidToken",
        "RequestExpired",
        "SignatureDoesNotMatch",
        "UnrecognizedClientException",
    }
)
_DENIED = frozenset({"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"})
_MESSAGE_LENGTH = 1500


def explain(error: Exception, account: Account, service: str, region: str) -> PilotError:
    if isinstance(error, PilotError):
        return error
    if isinstance(error, exceptions.ClientError):
        return _answered(error, account, region)
    if isinstance(error, exceptions.ParamValidationError):
        # botocore quotes the offending value, which may be a secret.
        lines = (line.split(", value: ")[0] for line in str(error).splitlines())
        return InputError(f"{' '.join(lines)[:_MESSAGE_LENGTH]}. See search for the limits.", code="invalid_params")
    if isinstance(error, exceptions.MissingDependencyException):
        return UnavailableError(
            f"This call to {service} needs AWS's CRT library, for SigV4a or a checksum. "
            "The operator can install it as `cloud-pilot[crt]`.",
            code="needs_crt",
        )
    if isinstance(error, exceptions.ConnectionError):
        return CloudError(
            f"Cannot connect to {service} in {region} ({type(error).__name__}). Check that the service is offered "
            "in that region, and the network, proxy and endpoint settings.",
            code="unreachable",
        )
    if isinstance(error, exceptions.ReadTimeoutError):
        return CloudError(f"{service} in {region} did not answer in time.", code="timeout")
    if isinstance(error, exceptions.NoAuthTokenError):
        return CredentialsError(f"{service} takes a person's bearer token, not AWS keys. Sign in with `aws sso login`.")
    if isinstance(error, exceptions.ProfileNotFound | exceptions.ConfigParseError):
        return CredentialsError(f"Account {account.name} cannot be used: {error}. {remedy(account)}")
    return CloudError(f"The request to {service} in {region} failed: {str(error)[:_MESSAGE_LENGTH]}")


def _answered(error: exceptions.ClientError, account: Account, region: str) -> CloudError:
    detail, metadata = error.response.get("Error", {}), error.response.get("ResponseMetadata", {})
    status = metadata.get("HTTPStatusCode")
    code = detail.get("Code") or str(status)
    message = (detail.get("Message") or f"AWS answered {code}")[:_MESSAGE_LENGTH].rstrip(". ") + "."
    if code in REJECTED_CREDENTIALS:
        message += f" AWS rejected the credentials of account {account.name}, or {region} is not enabled for it. "
        message += remedy(account)
    elif code in _DENIED and "permissions boundary" in message and (made := account.config.created_roles):
        message += (
            " That boundary holds in every mode. It keeps calls away from cloud-pilot's own resources, and allows "
            f"changes in IAM only under the path {made.path}, where a role or user needs the PermissionsBoundary "
            f"{made.boundary}. Create what you need there. To pass or assume another role, the operator has to list "
            "it in FurtherRoleArns."
        )
    elif code in _DENIED:
        message += " This is AWS's own refusal: an administrator has to grant the permission in IAM."
    if reasons := error.response.get("CancellationReasons"):
        message += f" Reasons: {[reason.get('Code') for reason in reasons]}."
    return CloudError(message, code=code, status=status, request_id=metadata.get("RequestId"))
