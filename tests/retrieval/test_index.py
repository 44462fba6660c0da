import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from scenes import fill, glimpse, scene

import imgquant as iq
from imgquant.retrieval import indexing

pytest.importorskip("cv2")


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "photos", range(3))


@pytest.fixture
def index(folder):
    iq.index_folder(folder, path := folder.parent / "photos.index")
    return path


def names(index):
    return [name.as_posix() for name in iq.open_index(index).names]


def best(index, seed):
    return iq.open_index(index).search(glimpse(seed))[0]


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def stopping_after(count):
    def progress(photos, _total):
        yield from photos[:count]
        raise KeyboardInterrupt

    return progress


def test_three_photos(folder, index):
    for seed in range(3):
        first, *others = iq.open_index(index).search(glimpse(seed))
        assert first.path == folder / f"{seed}.png" and first.inliers > 20
        assert all(other.inliers == 0 and other.score < first.score / 3 for other in others)
    assert not best(index, 9).inliers
    assert not iq.open_index(index).search(glimpse(0), top=1, check=0)[0].inliers


def test_one_photo(tmp_path):
    iq.index_folder(fill(tmp_path / "one", [4]), tmp_path / "new" / "index")
    assert best(tmp_path / "new" / "index", 4).inliers


def test_an_update_reads_only_what_changed(folder, index):
    fill(folder / "more", [3])
    scene(7).save(folder / "1.png")
    (folder / "2.png").unlink()
    read = []
    update = iq.index_folder(
        folder, index, progress=lambda photos, _: read.extend(photos) or photos
    )
    assert (update.photos, update.added, update.changed, update.removed) == (3, 1, 1, 1)
    assert not update.trained and sorted(read) == [Path("1.png"), Path("more/3.png")]
    assert names(index) == ["0.png", "1.png", "more/3.png"]
    assert best(index, 7).path.name == "1.png" and not best(index, 1).inliers


def test_tenfold_growth_brings_a_new_vocabulary(folder, index):
    words = len(iq.open_index(index).vocabulary)
    update = iq.index_folder(fill(folder, range(3, 30)), index)
    assert update.trained and update.words > 7 * words and update.added == 27
    assert all(best(index, seed).path.stem == str(seed) for seed in range(0, 30, 6))
    assert execute(index, "SELECT count(*) FROM photos") == [(30,)]


def test_photos_beyond_the_training_sample_are_indexed(folder, monkeypatch, tmp_path):
    monkeypatch.setattr(indexing, "_ENOUGH_KEYPOINTS", 100)
    assert iq.index_folder(folder, tmp_path / "index").photos == 3
    assert all(best(tmp_path / "index", seed).path.stem == str(seed) for seed in range(3))


def test_photos_without_keypoints(tmp_path):
    folder, index = fill(tmp_path / "photos", []), tmp_path / "index"
    scene(0, shapes=0).save(folder / "blank.png")
    assert iq.index_folder(folder, index).photos == 1
    assert iq.open_index(index).search(scene(0)) == []
    assert iq.index_folder(fill(folder, [1]), index).trained
    assert iq.open_index(index).search(folder / "blank.png") == []
    assert best(index, 1).inliers


def test_an_unreadable_photo_is_reported_and_the_rest_go_on(folder, index):
    (folder / "1.png").write_text("no longer a photo")
    update = iq.index_folder(fill(folder, [5]), index)
    assert update.failures == {folder / "1.png": "not an image in a supported format"}
    assert names(index) == ["0.png", "2.png", "5.png"]


def test_a_missing_or_bare_folder_changes_nothing(folder, index):
    content = index.read_bytes()
    shutil.rmtree(folder)
    with pytest.raises(iq.ImgquantError, match="no such file"):
        iq.index_folder(folder, index, prune=True)
    folder.mkdir()
    with pytest.raises(iq.ImgquantError, match="is it mounted"):
        iq.index_folder(folder, index)
    assert index.read_bytes() == content and best(index, 0).path == folder / "0.png"
    assert iq.index_folder(folder, index, prune=True).removed == 3
    assert iq.open_index(index).search(scene(0)) == []


def test_an_unmounted_subfolder_keeps_its_photos(folder, index, monkeypatch):
    drive = fill(folder / "drive", [8])
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path == drive)
        iq.index_folder(folder, index)
    (drive / "8.png").unlink()
    for retrain in (False, True):
        update = iq.index_folder(folder, index, retrain=retrain)
        assert update.photos == 4 and "not mounted" in update.failures[drive]
    assert iq.index_folder(folder, index, prune=True).removed == 1
    assert not iq.index_folder(folder, index).failures


def test_a_folder_that_vanishes_during_retraining_loses_nothing(folder, index):
    def unplug(photos, _total):
        shutil.rmtree(folder, ignore_errors=True)
        return photos

    update = iq.index_folder(folder, index, retrain=True, progress=unplug)
    assert update.photos == 3 and not update.trained and best(index, 0).inliers
    assert iq.index_folder(fill(folder, range(3)), index).words > 1
    assert best(index, 0).inliers


def test_a_photo_out_of_reach_holds_up_only_the_retraining(folder, index):
    def hide(photos, _total):
        (folder / "0.png").unlink(missing_ok=True)
        return photos

    update = iq.index_folder(fill(folder, [3]), index, retrain=True, progress=hide)
    assert update.photos == 4 and not update.trained and best(index, 3).inliers
    update = iq.index_folder(folder, index)
    assert update.photos == 3 and update.trained


def test_another_folder_is_refused(index, tmp_path):
    with pytest.raises(iq.ImgquantError, match="the index is of"):
        iq.index_folder(fill(tmp_path / "other", [9]), index)
    assert len(names(index)) == 3


def test_moving(folder, index, tmp_path):
    (home := tmp_path / "a" / "b").mkdir(parents=True)
    index = index.rename(home / "what? 100%#.index")
    assert best(index, 0).path == folder / "0.png"
    index, folder = index.rename(home / "photos.index"), folder.rename(home / "photos")
    assert best(index, 0).path == folder / "0.png"
    update = iq.index_folder(folder := folder.rename(tmp_path / "renamed"), index)
    assert update.added == update.changed == 0 and best(index, 0).path == folder / "0.png"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems insist on Unicode names")
def test_names_that_are_not_utf8(folder, tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    (folder / "0.png").rename(folder / f"{odd}.png")
    iq.index_folder(folder := folder.rename(tmp_path / odd), tmp_path / f"{odd}.index")
    assert best(tmp_path / f"{odd}.index", 0).path == folder / f"{odd}.png"


def test_other_processes_make_the_same_index(folder, index):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        iq.index_folder(folder, other := index.with_name("other"), executor=pool)
    assert other.read_bytes() == index.read_bytes()


def test_a_stopped_first_run_leaves_an_index(folder, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        iq.index_folder(folder, tmp_path / "index", progress=stopping_after(1))
    assert iq.open_index(tmp_path / "index").search(scene(0)) == []
    assert iq.index_folder(folder, tmp_path / "index").photos == 3


def test_stopped_retraining_is_unseen_and_then_resumed(folder, index, monkeypatch):
    monkeypatch.setattr(indexing, "_ENOUGH_KEYPOINTS", 100)
    monkeypatch.setattr(indexing, "_PHOTOS_PER_COMMIT", 1)
    before, read = best(index, 0), []
    with pytest.raises(KeyboardInterrupt):
        iq.index_folder(folder, index, retrain=True, progress=stopping_after(2))
    assert best(index, 0) == before
    update = iq.index_folder(
        folder, index, progress=lambda photos, _: read.extend(photos) or photos
    )
    assert update.trained and update.photos == 3 and len(read) == 1


def test_a_kill_within_a_write_is_undone(index):
    before, content = best(index, 0), index.read_bytes()
    code = (
        "import os, sqlite3, sys; d = sqlite3.connect(sys.argv[1]);"
        "d.execute('PRAGMA cache_size = 1');"
        "d.execute('UPDATE photos SET records = zeroblob(90000)'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", code, index])
    assert index.read_bytes() != content
    assert best(index, 0) == before


def test_files_of_others_are_never_touched(folder, tmp_path):
    execute(tmp_path / "theirs.db", "CREATE TABLE photos (path)")
    (tmp_path / "empty").touch()
    for path in (tmp_path / "theirs.db", tmp_path / "empty", folder / "0.png"):
        content = path.read_bytes()
        for use in (iq.open_index, lambda path: iq.index_folder(folder, path)):
            with pytest.raises(iq.ImgquantError, match="not an imgquant index"):
                use(path)
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "upgrade imgquant"),
        ("UPDATE photos SET records = x'00'", "damaged"),
        (f"UPDATE photos SET records = x'{'ff' * 18}'", "damaged"),
        ("UPDATE photos SET path = rowid", "damaged"),
        ("UPDATE vocabularies SET branch_sizes = x'ffff0000'", "damaged"),
        ("UPDATE vocabularies SET projection = x''", "damaged"),
        ("DROP TABLE places", "damaged"),
    ],
)
def test_a_bad_index_is_a_clear_error(index, statement, message):
    execute(index, statement)
    with pytest.raises(iq.ImgquantError, match=message):
        iq.open_index(index)


def test_a_truncated_index_is_a_clear_error(index):
    index.write_bytes(index.read_bytes()[:20_000])
    with pytest.raises(iq.ImgquantError, match="damaged"):
        iq.open_index(index)


def test_an_index_of_version_1_stays_usable(tmp_path):
    """The file holds scenes 0 to 2. Never make it again: users' files will not be."""
    index = Path(shutil.copy(Path(__file__).with_name("version1.index"), tmp_path))
    for seed in range(3):
        match = best(index, seed)
        assert match.path == tmp_path / "photos" / f"{seed}.png" and match.inliers > 20
    update = iq.index_folder(fill(tmp_path / "photos", range(4)), index)
    assert update.added == 1 and not update.trained and best(index, 3).inliers
