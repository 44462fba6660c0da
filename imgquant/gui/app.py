"""The requests that the page makes."""

import asyncio
import json
import logging
import mimetypes
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from imgquant.errors import ImgquantError, one_of
from imgquant.gui.compressing import Compressing
from imgquant.gui.failures import NeedsConsentError, explain
from imgquant.gui.folder import MAX_DROPPED_BYTES, Folder
from imgquant.gui.lesson import Lesson
from imgquant.gui.photos import Photos
from imgquant.gui.saving import Saving, script
from imgquant.gui.segmenting import Segmenting
from imgquant.gui.teaching import Strokes, Teaching
from imgquant.gui.views import Original, View
from imgquant.imagefile.display import thumbnail
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import as_picture
from imgquant.imagefile.write import encode_image

_THUMBNAIL_PIXELS = 256
_MAX_REQUEST_BYTES = 4_000_000  # A stroke of several minutes.


def make_app(folder: Folder) -> Starlette:
    # Windows may have registered another type, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    api = _Api(folder)
    routes = [
        ("GET", "/folder", api.describe),
        ("GET", "/status", api.status),
        ("POST", "/photos", api.add_photo),
        ("GET", "/thumbnails/{number:int}", api.thumbnail),
        ("POST", "/views/{view}", api.show),
        ("POST", "/lesson/{action}", api.teach),
        ("POST", "/saving", api.save),
        ("GET", "/saving", api.saving),
        ("DELETE", "/saving", api.stop),
        ("GET", "/saved/{name}", api.download),
    ]
    answered = [Route(path, partial(api.answer, how), methods=[verb]) for verb, path, how in routes]
    page = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    return Starlette(routes=[Mount("/api", routes=answered), Mount("/", page)])


class _Compiling(logging.Handler):
    """Notices that the work under way has had to compile kernels."""

    has_begun = False

    def emit(self, record: logging.LogRecord) -> None:
        self.has_begun = True


class _Api:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._photos = folder, Photos(folder)
        self._lesson = Lesson(self._photos)
        self._views: dict[str, View] = {
            "original": Original(folder),
            "segment": Segmenting(folder),
            "strokes": Strokes(self._photos, self._lesson),
            "teach": Teaching(self._photos, self._lesson),
            "compress": Compressing(folder),
        }
        self._lanes: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._saving: Saving | None = None
        self._compiling = _Compiling()
        log = logging.getLogger("imgquant.compile")
        log.handlers, log.propagate = [self._compiling], False
        log.setLevel(logging.INFO)

    async def answer(self, how: Callable[[Request], Awaitable[Any]], request: Request) -> Response:
        try:
            reply, status = await how(request), 200
        except ClientDisconnect:
            return Response(status_code=204)
        except NeedsConsentError as error:
            reply, status = {"question": explain(error, self._folder)}, 409
        except Exception as error:
            reply, status = {"error": explain(error, self._folder)}, 400
        if isinstance(reply, Response):
            return reply
        # In ASCII, since a file's name need not be valid Unicode.
        return Response(json.dumps(reply), status, media_type="application/json")

    async def _in_lane(self, lane: str, request: Request, work: Callable[[], Any]) -> Any:
        """Do one thing at a time in each lane, and nothing that the page has given up on."""
        async with self._lanes[lane]:
            if await request.is_disconnected():
                raise ClientDisconnect
            if sum(lock.locked() for lock in self._lanes.values()) == 1:
                self._compiling.has_begun = False
            return await run_in_threadpool(work)

    async def describe(self, request: Request) -> Any:
        folder = self._folder
        return {
            "path": str(folder.root),
            "results": folder.name(folder.results),
            "photos": [folder.name(path) for path in folder.photos],
            "max_bytes": MAX_DROPPED_BYTES,
        }

    async def status(self, request: Request) -> Any:
        return {"compiling": self._compiling.has_begun}

    async def add_photo(self, request: Request) -> Any:
        data = await _body(request, MAX_DROPPED_BYTES)
        add = partial(self._folder.add, request.query_params.get("name", ""), data)
        number = await self._in_lane("adding", request, add)
        return {"number": number} | await self.describe(request)

    async def thumbnail(self, request: Request) -> Any:
        def work() -> Response:
            picture = as_picture(self._folder.photo(request.path_params["number"])).in_srgb()
            small = Picture(thumbnail(picture, side=_THUMBNAIL_PIXELS))
            return Response(encode_image(small), media_type="image/png")

        return await self._in_lane("thumbnails", request, work)

    async def show(self, request: Request) -> Any:
        """Replies with a line of JSON, and then the RGBA bytes of each of the `windows`."""
        name, asked = one_of("view", request.path_params["view"], self._views), await _json(request)

        def work() -> Response:
            view, photo = self._views[name], self._photos.open(asked["photo"], asked["frame"])
            shown = view.show(photo, asked["settings"])
            saves = view.saves(photo.path, asked["settings"])
            cuts = [shown.overview(photo.size, asked["room"])] if asked["room"] else []
            cuts += [shown.cut(**asked["detail"])] if asked["detail"] else []
            header = {
                "photo": photo.facts(),
                "facts": shown.facts,
                "windows": [place for place, _ in cuts],
                "commands": {kind: script(commands) for kind, commands in saves.items()},
            }
            parts = [json.dumps(header).encode(), b"\n", *(cells.tobytes() for _, cells in cuts)]
            return Response(b"".join(parts), media_type="application/octet-stream")

        return await self._in_lane(name, request, work)

    async def teach(self, request: Request) -> Any:
        lesson, asked = self._lesson, await _json(request)
        actions: dict[str, Callable[..., None]] = {
            "survey": lesson.survey,
            "paint": lesson.paint,
            "undo": lesson.undo,
            "remove": lesson.remove,
            "add": lambda: lesson.change(lesson.classes.added()),
            "rename": lambda number, name: lesson.change(lesson.classes.renamed(number, name)),
            "background": lambda number: lesson.change(replace(lesson.classes, background=number)),
            "scale": lambda scale: lesson.change(replace(lesson.classes, scale=scale)),
        }
        action = actions[one_of("action", request.path_params["action"], actions)]

        def work() -> Any:
            with lesson.lock:
                lesson.load()
                action(**asked)
                return lesson.state()

        return await run_in_threadpool(work)  # Never dropped: a stroke counts, even on a reload.

    async def save(self, request: Request) -> Any:
        asked = await _json(request)

        def work() -> Any:
            if self._saving and self._saving.is_running:
                raise ImgquantError("something is being saved: wait for it, or stop it")
            view = self._views[one_of("view", asked["view"], self._views)]
            saves = view.saves(self._folder.photo(asked["photo"]), asked["settings"])
            if asked["kind"] not in saves:
                raise ImgquantError("there is nothing to save yet")
            self._saving = Saving(self._folder, saves[asked["kind"]], asked["force"] is True)
            return self._saving.state()

        return await self._in_lane("saving", request, work)

    async def saving(self, request: Request) -> Any:
        return self._saving and self._saving.state()

    async def stop(self, request: Request) -> Any:
        if self._saving:
            self._saving.stop()
        return await self.saving(request)

    async def download(self, request: Request) -> Any:
        name = request.path_params["name"]
        if not (path := self._saving and self._saving.files.get(name)) or not path.is_file():
            raise ImgquantError("only the files that were saved last can be downloaded")
        file = self._folder.confined(path)
        return FileResponse(file, filename=name, media_type="application/octet-stream")


async def _body(request: Request, limit: int) -> bytes:
    declared, parts, size = int(request.headers.get("content-length", 0)), [], 0
    async for part in request.stream():
        parts.append(part)
        if max(declared, size := size + len(part)) > limit:
            raise ImgquantError(f"it is over the limit of {limit // 1_000_000} MB")
    return b"".join(parts)


async def _json(request: Request) -> Any:
    return json.loads(await _body(request, _MAX_REQUEST_BYTES))
