"""What routes share: their caller, strict bodies and paging."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.convertors import PathConvertor, register_url_convertor

from casenote.errors import InputError
from casenote.limits import MAX_K
from casenote.memory import Memory
from casenote.remote.client import AnyMemory
from casenote.server.access import Caller
from casenote.server.note_fields import Name, Names, Time

__all__ = ["Body", "Calling", "Name", "Names", "Page", "Paged", "Reader", "Share", "Time", "Writer"]

Item = TypeVar("Item")

Share = Annotated[float, Field(ge=0, le=1)]


class _AnyId(PathConvertor):
    regex = "(?s:.+)"


# A caller's id may hold slashes and line breaks.
register_url_convertor("any_id", _AnyId())


class Body(BaseModel):
    """A misspelled field is refused, since dropping it would lose data in silence."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_surplus_fields(cls, given: object) -> object:
        """One unknown field is reason enough to refuse, and a reason for each would take seconds."""
        most = len(cls.model_fields) + 1
        if isinstance(given, dict) and len(given) > most:
            return dict(islice(given.items(), most)) | {name: given[name] for name in cls.model_fields if name in given}
        return given


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    next_offset: int | None = Field(description="The offset of the next page, or null after the last")


class Paging:
    def __init__(
        self, limit: Annotated[int, Query(ge=0, le=MAX_K)] = 50, offset: Annotated[int, Query(ge=0, le=2**40)] = 0
    ) -> None:
        self.limit, self.offset = limit, offset

    def page(self, items: Sequence[Item], total: int) -> Page[Item]:
        end = self.offset + len(items)
        return Page(items=list(items), total=total, next_offset=end if end < total else None)

    def cut(self, everything: Sequence[Item]) -> Page[Item]:
        return self.page(everything[self.offset : self.offset + self.limit], len(everything))


async def _caller(
    request: Request,
    _token: Annotated[object, Depends(HTTPBearer(auto_error=False))],
    scope: Annotated[str | None, Query(description="By default the token's own, or the server's")] = None,
) -> Caller:
    """The gate has already read the token and the scope. They are named here for the OpenAPI document."""
    if request.query_params:
        _refuse_unknown_parameters(request)
    caller: Caller = request.state.caller
    return caller


def _refuse_unknown_parameters(request: Request) -> None:
    """A misspelled filter would list everything, and a misspelled `scope` would write to another."""
    operations = (operation for path in request.app.openapi()["paths"].values() for operation in path.values())
    operation = next(one for one in operations if one["operationId"] == request.scope["route"].name)
    known = [parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "query"]
    if unknown := [name for name in request.query_params if name not in known]:
        raise InputError(f"{unknown[0][:60]}: there is no such parameter; this route takes {', '.join(known)}")


Calling = Annotated[Caller, Depends(_caller)]


async def _reader(caller: Calling) -> AnyMemory:
    return caller.memory


async def _writer(caller: Calling) -> AnyMemory:
    return caller.writable()


Reader = Annotated[Memory, Depends(_reader)]
Writer = Annotated[Memory, Depends(_writer)]
Paged = Annotated[Paging, Depends()]
