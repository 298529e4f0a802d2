"""The HTTP application."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.routing import Route

from casenote.errors import CasenoteError
from casenote.memory import Memory
from casenote.server import problems
from casenote.server.access import Access
from casenote.server.gate import MAX_BODY_BYTES, Gate
from casenote.server.mcp.server import http_server
from casenote.server.routes import calls, cases, notes, profile, runs, scope, upkeep

_INSPECTOR = Path(__file__).parent / "inspector"


def create_app(memory: Memory, *, needs_token: bool = False) -> FastAPI:
    """Without `needs_token`, local callers need none until the store has one."""
    mcp_server, mcp_endpoint = http_server(MAX_BODY_BYTES)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with memory.enrich_in_background():
            async with mcp_server.session_manager.run():
                yield

    app = FastAPI(
        title="casenote",
        summary="Memory for LLM agents that learns what helped.",
        description=(
            "Once the store has a token, send `Authorization: Bearer TOKEN`. "
            "Every error is JSON with a `detail` that says what was wrong."
        ),
        version=version("casenote"),
        lifespan=lifespan,
        # The stock pages load their code from a CDN.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Gate, Access(memory, needs_token=needs_token))
    for kind in (CasenoteError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, problems.explain)
    for group in (notes, profile, cases, runs, upkeep, scope):
        app.include_router(group.router, prefix="/v1", responses=problems.DOCUMENTED)
    app.state.replies = calls.Replies()
    app.include_router(calls.router, prefix="/v1")
    app.router.routes.append(Route("/mcp", mcp_endpoint))
    # Windows may register another type for scripts, and browsers then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/assets", StaticFiles(directory=_INSPECTOR))

    @app.head("/health", include_in_schema=False)
    @app.get("/health", tags=["Server"])
    async def health() -> dict[str, str]:
        """Answers 200 if the store can be read, and 503 if not. It needs no token."""
        return {"status": "ok"}  # The gate has looked at the store.

    @app.get("/", include_in_schema=False)
    async def inspector() -> FileResponse:
        return FileResponse(_INSPECTOR / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def reference() -> FileResponse:
        return FileResponse(_INSPECTOR / "reference.html")

    return app
