"""Errors as HTTP replies, all of one shape."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from casenote.errors import AccessError, CasenoteError, ConflictError, InputError, NotFoundError, ReadOnlyError
from casenote.remote import wire

_STATUSES = {ReadOnlyError: 403, AccessError: 403, NotFoundError: 404, ConflictError: 409, InputError: 422}
_MAX_FAULTS = 5


@dataclass(frozen=True, slots=True)
class Problem:
    """`detail` says what was wrong, naming the field, and what to do."""

    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The body cannot be read",
        401: "The token is missing, unknown or revoked",
        403: "The token is read-only or for another scope, or the request comes from another site",
        404: "Nothing in this scope has the id",
        409: "What is stored now does not allow it",
        413: "The body is too large",
        422: "A field is missing or wrong",
        503: "The store, the embedder or the model failed",
    }.items()
}


def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _reply(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return _reply(422, "; ".join(_fault(one) for one in error.errors()[:_MAX_FAULTS]))
    assert isinstance(error, CasenoteError)
    headers = {wire.ERROR_HEADER: wire.error_name(error)}
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return _reply(status, str(error), headers)
    logging.getLogger("casenote").error("a %s request failed: %s", request.method, error)
    return _reply(503, str(error), headers)


def _fault(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"body: not valid JSON at character {fault['loc'][-1]}: {fault['ctx']['error']}"
    if isinstance(fault.get("input"), bytes):
        return "body: send JSON, with the header `Content-Type: application/json`"
    position, *inner = fault["loc"]
    field = ".".join(str(part)[:60] for part in inner) or position
    return f"{field}: {'there is no such field' if fault['type'] == 'extra_forbidden' else fault['msg']}"


def _reply(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, because the detail may quote input that is not valid Unicode.
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")
