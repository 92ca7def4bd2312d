import argparse
import gc
import os
import signal
import socket
import sys
from typing import Any

from qa_plugin.commands import options
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.errors import InputError
from qa_plugin.core.installs import require
from qa_plugin.core.role import ROLE, keep_kernels
from qa_plugin.server.app import create_app
from qa_plugin.server.hosts import ANY_HOST

EXAMPLE = "qa serve --index notes/"

LOOPBACK = "127.0.0.1", "localhost"
GRACE_SECONDS = 3  # for the requests under way, once it is told to stop


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_help = f"{options.MODEL_HELP}; by default, our own reader"
    parser.add_argument("model", nargs="?", default=str(DEFAULT_ARCHIVE), help=model_help)
    parser.add_argument("--index", help="a file, folder or index for questions with no passage")
    options.add_retrieve(parser)
    parser.add_argument("--host", default=LOOPBACK[0])
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--max-queue", type=options.positive, default=256, help="waiting questions")
    parser.add_argument(
        "--max-bytes", type=options.positive, default=1_000_000, help="of a request"
    )
    options.add_model_options(parser)
    parser.set_defaults(any_task=True)


def run(args: argparse.Namespace) -> None:
    require("the server", "fastapi", "fastapi_offline", "uvicorn")
    import uvicorn

    keep_kernels(256)  # with fewer, a request waits for its kernels to be compiled
    pipeline = options.load_answerer(args.model, args, args.index, lone_questions=True).pipeline
    # Or a web page could point its own name at loopback, and read the indexed documents.
    hosts = LOOPBACK if args.host in LOOPBACK else [ANY_HOST]
    app = create_app(pipeline, hosts, args.max_queue, args.max_bytes)
    gc.freeze()  # or each full collection stalls every request
    config = uvicorn.Config(
        app,
        workers=1,  # whatever WEB_CONCURRENCY says: the lanes have all the cores
        access_log=False,
        log_level="critical" if ROLE.quiet else "info",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    with _listen(args.host, args.port) as listener:
        print(f"Serving on http://{args.host}:{listener.getsockname()[1]}", flush=True)
        stops = signal.SIGINT, signal.SIGTERM
        before = [signal.signal(stop, _leave) for stop in stops]  # uvicorn calls it when done
        try:
            uvicorn.Server(config).run([listener])
        finally:
            list(map(signal.signal, stops, before))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}:{port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def _leave(*_: Any) -> None:
    """At once: Python would wait for a lane that is still reading a long passage."""
    sys.stdout.flush()
    os._exit(0)
