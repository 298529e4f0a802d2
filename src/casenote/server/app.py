"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from casenote.errors import CasenoteError
from casenote.memory import Memory
from casenote.server import problems
from casenote.server.access import Access
from casenote.server.gate import Gate
from casenote.server.routes import cases, notes


def create_app(memory: Memory, *, needs_token: bool = False) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with memory.enrich_in_background():
            yield

    app = FastAPI(
        title="casenote",
        summary="Memory for LLM agents that learns what helped.",
        version=version("casenote"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Gate, Access(memory, needs_token=needs_token))
    for kind in (CasenoteError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, problems.explain)
    for group in (notes, cases):
        app.include_router(group.router, prefix="/v1", responses=problems.DOCUMENTED)

    @app.get("/health", tags=["Server"])
    async def health() -> dict[str, str]:
        """Answers 200 if the store can be read, and 503 if not. It needs no token."""
        return {"status": "ok"}  # The gate has just read the store.

    return app
