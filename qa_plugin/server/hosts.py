"""Keeps out a web page that points its own name at this machine (DNS rebinding)."""

import re
from collections.abc import Sequence
from typing import Any

ANY_HOST = "*"

_PORT = re.compile(r":[0-9]+\Z")


class HostGuard:
    """ASGI middleware like Starlette's own, but with a `refusal` that can be JSON."""

    def __init__(self, app: Any, hosts: Sequence[str], refusal: Any) -> None:
        self._app, self._hosts, self._refusal = app, hosts, refusal

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        allowed = scope["type"] == "lifespan" or self._allows(dict(scope["headers"]))
        await (self._app if allowed else self._refusal)(scope, receive, send)

    def _allows(self, headers: dict[bytes, bytes]) -> bool:
        name = _PORT.sub("", headers.get(b"host", b"").decode("latin-1")).lower()
        return ANY_HOST in self._hosts or name in self._hosts
