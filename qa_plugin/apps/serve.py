import argparse
import logging

from allennlp.commands import Subcommand

from qa_plugin.apps.command import Command, positive
from qa_plugin.apps.server import create_app
from qa_plugin.core.errors import require
from qa_plugin.inference.api import load
from qa_plugin.nn.hardware import PRECISIONS

LOOPBACK = "127.0.0.1", "localhost"


@Subcommand.register("serve")
class Serve(Command):
    """Answer questions over HTTP, with a page to try them on."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("model", help="an archive, or a Hugging Face QA model")
        parser.add_argument("--index", help="a file, folder or index for questions with no passage")
        parser.add_argument("--retrieve", type=positive, default=5, help="passages to read")
        parser.add_argument("--host", default=LOOPBACK[0])
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--max-queue", type=positive, default=256, help="waiting questions")
        parser.add_argument("--max-bytes", type=positive, default=1_000_000, help="of a request")
        parser.add_argument("--precision", choices=PRECISIONS)
        parser.add_argument("--cuda-device", type=int, default=-1)

    def run(self, args: argparse.Namespace) -> None:
        require("serve", "fastapi", "fastapi_offline", "uvicorn")
        import uvicorn

        logging.getLogger("allennlp").setLevel(logging.WARNING)
        options = ("index", "retrieve", "precision", "cuda_device")
        predictor = load(args.model, **{key: getattr(args, key) for key in options}).predictor
        # Or a web page could point its own name at loopback, and read the indexed documents.
        hosts = LOOPBACK if args.host in LOOPBACK else ["*"]
        app = create_app(predictor, hosts, args.max_queue, args.max_bytes)
        uvicorn.run(app, host=args.host, port=args.port, access_log=False)
