"""The web application around a pipeline."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import DECODING
from qa_plugin.core.rendering import render
from qa_plugin.core.version import VERSION
from qa_plugin.formats.records import parse_json
from qa_plugin.formats.requests import request_entry
from qa_plugin.reading.results import json_line
from qa_plugin.runtime.pipeline import Pipeline
from qa_plugin.server.batcher import Batcher
from qa_plugin.server.hosts import HostGuard
from qa_plugin.server.schema import answer_operation

logger = logging.getLogger(__name__)


def create_app(pipeline: Pipeline, hosts: Sequence[str], max_queue: int, max_bytes: int) -> Any:
    """A FastAPI application that answers only to the host names `hosts`."""
    # An extra, while AllenNLP imports every module of a plugin.
    from fastapi import Request, Response
    from fastapi.responses import HTMLResponse, JSONResponse
    from fastapi_offline import FastAPIOffline  # FastAPI's own docs page loads from a CDN
    from starlette.exceptions import HTTPException
    from starlette.requests import ClientDisconnect

    batcher = Batcher(pipeline, max_queue)
    task, has_index = pipeline.engine.task, pipeline.index is not None
    page = render(task.page if task else "ask.html", has_index=has_index, max_bytes=max_bytes)

    @asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.run())
        yield
        worker.cancel()

    app = FastAPIOffline(title="qa_plugin", version=VERSION, redoc_url=None, lifespan=lifespan)

    def refuse(status: int, message: str, **headers: str) -> Response:
        return JSONResponse({"error": message}, status, headers)

    wrong_host = refuse(400, f"this server answers only to the host names {' and '.join(hosts)}")
    app.add_middleware(HostGuard, hosts=hosts, refusal=wrong_host)

    async def misdirected(_: Any, error: Any) -> Response:
        message = f"{error.detail.lower()}: POST questions to /answer, or open / in a browser"
        return refuse(error.status_code, message, **(error.headers or {}))

    app.add_exception_handler(HTTPException, misdirected)  # 404 and 405
    app.add_exception_handler(ClientDisconnect, lambda *_: refuse(400, "the body broke off"))

    async def fail(_: Any, error: Exception) -> Response:
        logger.error("A request failed", exc_info=error)
        return refuse(500, "the server failed; its log says why")

    app.add_exception_handler(Exception, fail)

    @app.post("/answer", openapi_extra=answer_operation(task))
    async def answer(request: Request) -> Response:
        """Answer one question, as `qa predict` answers one line."""
        try:
            return await respond(request)
        except InputError as error:
            return refuse(400, str(error))
        except asyncio.QueueFull:
            return refuse(429, "too many questions are waiting; try again", **{"Retry-After": "1"})
        except asyncio.CancelledError:  # it was told to stop, and the time of grace is over
            return refuse(503, "the server is stopping")

    async def respond(request: Request) -> Response:
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > max_bytes:
                return refuse(413, f"the body has over {max_bytes:,} bytes")
        # With no folder, a request can name no file of this machine.
        entry = request_entry(parse_json(body.decode(**DECODING)), task=task, folder=None)
        result = batcher.submit(entry, len(body))
        departure: Any = asyncio.ensure_future(request.receive())  # all that can follow the body
        try:
            await asyncio.wait([result, departure], return_when=asyncio.FIRST_COMPLETED)
        finally:
            departure.cancel()
            batcher.withdraw(result)
        if result.cancelled():
            return refuse(400, "the client left")
        status = 422 if "error" in result.result() else 200
        return Response(json_line(result.result()), status, media_type="application/json")

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answers at once, even while the model is busy."""
        return {"status": "ok", "waiting": len(batcher.waiting)}

    @app.get("/", include_in_schema=False)
    async def ask_page() -> Response:
        return HTMLResponse(page)

    return app
