"""Serving the page to this computer, and to nothing but the page itself."""

import secrets
import socket
import threading

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from imgquant.gui.app import make_app
from imgquant.gui.folder import Folder

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server:
    """Starts at once, on a thread that does not keep the program alive.

    Attributes:
        address: The page's URL. Its path is a token, without which nothing is answered.
    """

    def __init__(self, folder: Folder) -> None:
        listener = socket.create_server((_LOOPBACK, 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{_LOOPBACK}:{port}/{token}/"
        config = uvicorn.Config(
            _Gate(make_app(folder), port, token),
            log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False,
        )  # fmt: skip
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()


class _Gate:
    """Refuses other users of this computer, other sites, and names that merely resolve here."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = Router([Mount(f"/{token}", app)]), token.encode()
        self._hosts = f"{_LOOPBACK}:{port}", f"localhost:{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("Open the address that 'imgquant gui' printed.", 403)
        await (self._app if self._admits(scope) else refusal)(scope, receive, send_with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        own_origin = f"http://{headers.get('host')}"
        token = scope["raw_path"][1:].partition(b"/")[0]
        return (
            headers.get("host") in self._hosts
            and headers.get("origin", own_origin) == own_origin
            and secrets.compare_digest(token, self._token)
        )
