import io
import json
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgquant as iq


@pytest.fixture
def png(cli, photo):
    Image.fromarray(photo).save("a.png")
    return Path("a.png").read_bytes()


@pytest.mark.parametrize(
    ("command", "name"),
    [("segment -k 3", "a.k3.png"), ("regions", "a.regions.png"), ("compress", "a.ivq")],
)
def test_a_pipe_carries_the_same_bytes_as_a_file(cli, png, command, name):
    result = cli(*command.split(), "-", "-o", "-", stdin=png)
    assert os.listdir() == ["a.png"] and "- -> -" in result.stderr
    cli(*command.split(), "a.png")
    assert result.stdout_bytes == Path(name).read_bytes()


def test_compressed_data_goes_through_pipes(cli, png):
    small = iq.compress(png)
    decoded = cli("decompress", "-", "-o", "-", "-q", stdin=small.data)
    assert np.array_equal(iq.read_image(decoded.stdout_bytes), small.image) and not decoded.stderr
    assert json.loads(cli("info", "-", "--json", stdin=small.data).stdout)["width"] == 151


def test_standard_input_without_an_output_or_without_data(cli, png):
    cli("segment", "-", "-k", 2, stdin=png)
    assert Path("stdin.k2.png").exists()
    assert cli("segment", "-", stdin=b"", status=1).stderr == "imgquant: -: the file is empty\n"


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_that_is_named_is_read(cli, png):
    os.mkfifo("live")
    threading.Thread(target=Path("live").write_bytes, args=[png], daemon=True).start()
    assert cli("segment", "live", "-k", 2, "--json").records[0]["output"] == "live.k2.png"


def test_quiet_prints_only_failures(cli, png):
    result = cli("segment", "a.png", "gone.png", "--quiet", status=1)
    assert result.output == "imgquant: gone.png: no such file or directory\n"


def test_a_batch_prints_a_line_for_each_file_and_a_summary(cli, png):
    Path("b.png").write_bytes(png)
    lines = cli("segment", "a.png", "b.png", "gone.png", "-k", 256, status=1).stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == [
        "a.png -> a.k256.png",
        "b.png -> b.k256.png",
        "3 files",
    ]
    assert lines[-1] == "3 files: 2 done, 1 failed"


def test_python_takes_bytes_and_streams(png, photo):
    stream = io.BytesIO(b"skipped" + png)
    stream.seek(7)
    for source in (png, bytearray(png), memoryview(png), stream):
        assert np.array_equal(iq.read_image(source), photo)
    assert not stream.closed
    with open("a.png", "rb") as file:
        assert np.array_equal(iq.segment(file, 3).labels, iq.segment(photo, 3).labels)
    with pytest.raises(iq.ImgquantError, match=r"^not an image"):
        iq.regions(b"some text")
    with open("a.png") as text, pytest.raises(iq.ImgquantError, match="binary mode"):
        iq.read_image(text)
