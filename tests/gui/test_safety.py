"""Who is answered, what is read and written, and when work is not done."""

import logging
import os
import signal
import subprocess
import sys
import threading
import urllib.request

import pytest

from imgquant.errors import ImgquantError
from imgquant.gui import app, views
from imgquant.gui.folder import MAX_DROPPED_BYTES, Folder
from imgquant.gui.memory import Recent

K3 = {"job": "segment", "count": 3, "options": {}}


def test_only_the_page_is_answered(serve, folder):
    client, other = serve(folder), serve(folder)
    assert client.url.hostname == "127.0.0.1"
    assert (
        client.request("GET", "", headers={"Origin": f"http://{client.url.netloc}"}).status == 200
    )
    assert "default-src 'self'" in client.request("GET", "").headers["Content-Security-Policy"]
    for path in "/", "/api/folder", f"{other.url.path}api/folder", f"{client.url.path[:-2]}/":
        assert client.request("GET", path).status == 403
    for headers in (
        {"Host": f"photos.example:{client.url.port}"},
        {"Host": other.url.netloc},
        {"Origin": f"http://{other.url.netloc}"},
        {"Origin": "null"},
    ):
        assert client.request("GET", "api/folder", headers=headers).status == 403
    assert client.request("GET", "../app.py").status == 404


def test_links_are_not_followed_out(serve, folder, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret.png").write_bytes((folder / "cat.png").read_bytes())
    (folder / "album").symlink_to(outside)
    (folder / "link.png").symlink_to(outside / "secret.png")
    (folder / "cat.examples.png").symlink_to(outside / "secret.png")
    (folder / "own.png").symlink_to(folder / "cat.png")
    client = serve(folder)
    assert client.call("GET", "folder")["photos"] == ["cat.png", "cup.png", "own.png"]
    assert folder not in Folder(folder).as_inputs()
    assert "leads out" in client.paint(1, [[5, 5]], status=400)["error"]
    assert "number" in client.view("original", photo=-1)["error"]

    (folder / "imgquant-results").symlink_to(outside)
    (folder / "imgquant-dropped").symlink_to(outside)
    assert "leads out" in client.save("segment", "picture", K3)["error"]
    dropped = client.call("POST", "photos?name=a.png", (folder / "cup.png").read_bytes(), 400)
    assert "leads out" in dropped["error"]
    (folder / "cup.png").unlink()
    (folder / "cup.png").symlink_to(outside / "secret.png")
    assert "leads out" in client.view("original", photo=1)["error"]
    assert os.listdir(outside) == ["secret.png"]


def test_a_photo_is_shown_alone_and_results_are_no_photos(serve, folder):
    client = serve(folder / "cup.png")
    assert client.call("GET", "folder")["photos"] == ["cup.png"]
    client.save("segment", "picture", K3)
    client.paint(1, [[5, 5]])
    assert [path.name for path in Folder(folder).photos] == ["cat.png", "cup.png"]
    assert Folder(folder).as_inputs() == [folder]
    with pytest.raises(ImgquantError, match="no such photo or folder"):
        Folder(folder / "absent")


def test_dropped_files_are_checked_and_replace_nothing(serve, folder):
    client = serve(folder)
    cat, cup = (folder / "cat.png").read_bytes(), (folder / "cup.png").read_bytes()
    drops = [("../cat.png", cup), ("cat.png", cat), ("cat.png", cup), ("a.examples.png", cat)]
    replies = [client.call("POST", f"photos?name={name}", data) for name, data in drops]
    assert [reply["number"] for reply in replies] == [2, 3, 2, 4]
    names = "cat.png", "cat 2.png", "a_examples.png"
    assert replies[-1]["photos"][2:] == [f"imgquant-dropped/{name}" for name in names]
    assert "truncated" in client.call("POST", "photos?name=cut.png", cat[:999], 400)["error"]
    too_large = {"Content-Length": str(MAX_DROPPED_BYTES + 1)}
    assert b"limit of 200 MB" in client.request("POST", "api/photos", cat, too_large).body
    assert len(os.listdir(folder / "imgquant-dropped")) == 3
    assert (folder / "cat.png").read_bytes() == cat


@pytest.mark.parametrize(("kind", "name"), [("picture", "cat.k3.png"), ("table", "cat.k3.csv")])
def test_only_consent_replaces_a_file(serve, folder, kind, name):
    (file := folder / "imgquant-results" / name).parent.mkdir()
    file.write_bytes(b"")
    client = serve(folder)
    assert name in client.save("segment", kind, K3)["in_the_way"]
    assert file.read_bytes() == b""
    client.call("GET", f"saved/{name}", status=400)
    assert name in client.save("segment", kind, K3, force=True)["files"]
    assert client.request("GET", f"api/saved/{name}").body == file.read_bytes() != b""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_unicode(serve, folder):
    (folder / "cat.png").rename(folder / os.fsdecode(b"caf\xe9.png"))
    client = serve(folder)
    assert client.save("segment", "picture", K3)["files"] == ["caf?.k3.png"]
    assert client.request("GET", "api/saved/caf%3F.k3.png").body.startswith(b"\x89PNG")


def test_settings_cannot_name_files(serve, folder, tmp_path):
    settings = K3 | {"options": {"csv": str(tmp_path / "elsewhere.csv")}}
    asked = {"view": "segment", "kind": "picture", "photo": 0, "force": True, "settings": settings}
    assert "unknown option" in serve(folder).call("POST", "saving", asked, 400)["error"]


def test_work_that_nobody_waits_for_is_dropped(serve, folder, monkeypatch):
    begun, may_end, done = threading.Event(), threading.Event(), []

    class Slow(views.Original):
        def show(self, photo, settings):
            done.append(settings["name"])
            logging.getLogger("imgquant.compile").info("compiling")
            begun.set()
            may_end.wait()
            return super().show(photo, settings)

    def ask(name):
        asked = {"photo": 0, "frame": 0, "room": None, "detail": None, "settings": {"name": name}}
        return client.send("POST", "api/views/original", asked)

    monkeypatch.setattr(app, "Original", Slow)
    client = serve(folder)
    first = ask("first")
    begun.wait()
    abandoned = ask("abandoned")
    # By the time of each of these replies, the server has seen that request come, and then go.
    status = client.call("GET", "status")
    abandoned.close()
    client.call("GET", "status")
    may_end.set()
    client.view("original", {"name": "last"})
    first.close()
    assert done == ["first", "last"]
    assert status["compiling"]


def test_only_so_much_is_kept():
    made = []
    recent = Recent(10, len)
    for key in "aaaa", "bbbb", "aaaa", "cccc", "aaaa", "bbbb", "x" * 11, "x" * 11, "aaaa":
        assert recent.get(key, lambda key=key: made.append(key[0]) or key) == key
    assert made == ["a", "b", "c", "b", "x", "a"]


@pytest.mark.skipif(sys.platform != "linux", reason="sets where Linux keeps programs' files")
def test_the_command_shows_the_samples_until_ctrl_c(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-m", "imgquant", "gui", "--no-browser"],
        env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)},
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
    ) as program:  # fmt: skip
        try:
            address = program.stdout.readline().strip()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"coffee.png" in direct.open(f"{address}api/folder").read()
            program.send_signal(signal.SIGINT)
            assert "Traceback" not in program.communicate(timeout=60)[1]
        finally:
            program.kill()
