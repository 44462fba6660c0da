import http.client
import json
import os
import shlex
import shutil
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from skimage import data

from imgquant.gui.folder import Folder
from imgquant.gui.server import Server

# Otherwise Chromium calls its makers at every start.
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]
COMPILING_MILLISECONDS = 180_000  # A view's first picture may have to wait for its kernels.


class Client:
    """Asks what the page would."""

    def __init__(self, server):
        self.address = server.address
        self.url = urlsplit(server.address)

    def send(self, method, path, body=None, headers=None):
        """The connection, without waiting for the reply. A `path` with a slash is from the root."""
        connection = http.client.HTTPConnection(self.url.netloc)
        body = json.dumps(body) if isinstance(body, dict) else body
        path = path if path.startswith("/") else self.url.path + path
        connection.request(method, path, body, headers or {})
        return connection

    def request(self, *details, **more):
        connection = self.send(*details, **more)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def call(self, method, path, body=None, status=200):
        response = self.request(method, f"api/{path}", body)
        assert response.status == status, response.body
        return json.loads(response.body)

    def view(self, name, settings=None, photo=0, frame=0, detail=None, room=(9999, 9999)):
        """The reply, with its last window as `pixels`; or with its `error`."""
        asked = {"photo": photo, "frame": frame, "room": room, "detail": detail}
        body = self.request("POST", f"api/views/{name}", asked | {"settings": settings or {}}).body
        reply = json.loads(body.partition(b"\n")[0])
        if "error" not in reply:
            shape = reply["windows"][-1]["rows"], reply["windows"][-1]["columns"], 4
            reply["pixels"] = np.frombuffer(body[-np.prod(shape) :], np.uint8).reshape(shape)
        return reply

    def start_saving(self, view, kind, settings, photo=0, force=False):
        asked = {"view": view, "kind": kind, "settings": settings, "photo": photo, "force": force}
        return self.call("POST", "saving", asked)

    def finish_saving(self):
        while (state := self.call("GET", "saving"))["running"]:
            time.sleep(0.01)
        return state

    def save(self, *details, **more):
        self.start_saving(*details, **more)
        return self.finish_saving()

    def paint(self, number, points, width=5, photo=0, force=False, status=200):
        stroke = {"number": number, "points": points, "width": width, "photo": photo}
        return self.call("POST", "lesson/paint", stroke | {"force": force}, status)


@pytest.fixture
def folder(tmp_path, photo):
    """Two photos, under a name that a shell must have quoted."""
    (folder := tmp_path / "Ann's $photos").mkdir()
    Image.fromarray(photo).save(folder / "cat.png")
    Image.fromarray(data.coffee()[::4, ::4]).save(folder / "cup.png")
    return folder


@pytest.fixture
def serve():
    servers = []

    def start(path):
        servers.append(Server(Folder(path)))
        return Client(servers[-1])

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def check_command(cli, folder):
    """Checks that a command, run from nothing, writes the results that are there, and no others."""
    results = folder / "imgquant-results"

    def contents():
        return {path: path.read_bytes() for path in results.rglob("*") if path.is_file()}

    def check(script):
        saved = contents()
        shutil.rmtree(results)
        for command in script.split(" && "):
            program, *arguments = shlex.split(command)
            assert program == "imgquant"
            cli(*arguments)
        assert contents() == saved != {}

    return check


@pytest.fixture(scope="module")
def browser():
    missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("needs Playwright")
    names = "chromium", "chromium-browser", "google-chrome"
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        missing("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)


@pytest.fixture
def visit(browser, serve):
    """Opens the page for a path. No script may fail, and nothing may be fetched from elsewhere."""
    context = browser.new_context(
        viewport={"width": 1366, "height": 768}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(COMPILING_MILLISECONDS)
    faults, addresses, fetched = [], [], []
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: fetched.append(request.url))

    def open_page(path, view="segment"):
        addresses.append(serve(path).address)
        page = context.new_page()
        page.goto(f"{addresses[-1]}#{view}/1")
        page.wait_for_selector("#stage[aria-busy=false]")
        return page

    yield open_page
    context.close()
    assert not faults
    assert all(url.startswith(tuple(addresses)) for url in fetched)
