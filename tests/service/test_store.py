import sqlite3
import stat
from contextlib import closing

import pytest

from monitor.errors import UserError
from monitor.service.storage.store import (
    FILE_NAME,
    FORMAT_VERSION,
    Shelf,
    WriteError,
    reading,
    writing,
)


@pytest.fixture
def folder(tmp_path):
    with writing(tmp_path / "state") as store:
        store.put(Shelf.SITES, "hill", b"learned" * 10_000)
        store.commit()
    return tmp_path / "state"


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def test_only_committed_records_last(folder):
    with writing(folder) as store:
        store.put(Shelf.FACTS, "kept", 1)
        store.commit()
        store.put(Shelf.FACTS, "staged", 2)
    with reading(folder) as store:
        assert dict(store.items(Shelf.FACTS, int)) == {"kept": 1}


def test_a_new_folder_is_private(folder):
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_second_writer_is_refused_but_a_reader_is_not(folder):
    with writing(folder):
        with pytest.raises(UserError, match=f"{folder} is in use"), writing(folder):
            pass
        with reading(folder) as store:
            assert store.get(Shelf.SITES, "hill", bytes)


def test_a_reader_sees_one_moment(folder):
    with writing(folder) as writer, reading(folder) as reader:
        writer.put(Shelf.FACTS, "later", 1)
        writer.commit()
        assert reader.get(Shelf.FACTS, "later", int) is None


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda data: b"", id="emptied"),
        pytest.param(lambda data: b"some other file" * 500, id="replaced"),
        pytest.param(lambda data: data[: len(data) // 2], id="cut short"),
        pytest.param(lambda data: data.replace(b"learned", b"learnex", 1), id="one byte"),
        pytest.param(lambda data: data.replace(b"hill", b"hull"), id="a key"),
        pytest.param(lambda data: data[:4096] + bytes(8192) + data[12_288:], id="zeroed pages"),
        pytest.param(lambda data: data.replace(b"CREATE", b"\xff\xfeEATE", 1), id="schema"),
    ],
)
def test_damage_is_refused_by_name_and_left_alone(folder, spoil):
    path = folder / FILE_NAME
    path.write_bytes(spoiled := spoil(path.read_bytes()))
    with pytest.raises(UserError, match=f"{path} is damaged"), writing(folder):
        pass
    assert path.read_bytes() == spoiled


def test_a_newer_format_is_refused_and_left_alone(folder):
    path = folder / FILE_NAME
    execute(path, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(UserError, match="newer than this vanewatch"), writing(folder):
        pass
    assert path.read_bytes() == before


def test_a_log_without_its_database_is_not_started_afresh(folder):
    (folder / FILE_NAME).rename(folder / f"{FILE_NAME}-wal")
    with pytest.raises(UserError, match="is missing"), writing(folder):
        pass


def test_a_file_in_place_of_the_folder_is_named(folder):
    with pytest.raises(UserError, match="cannot use the state folder"), writing(folder / FILE_NAME):
        pass


def test_reading_creates_no_state(tmp_path):
    with pytest.raises(UserError, match="there is no state in"), reading(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_a_commit_that_finds_no_space_stores_nothing_and_can_be_repeated(folder):
    with writing(folder) as store:
        store._database.execute("PRAGMA max_page_count = 1")
        store.put(Shelf.FACTS, "small", 1)
        store.put(Shelf.SITES, "large", bytes(100_000))
        with pytest.raises(WriteError, match="disk is full"):
            store.commit()
        assert store.get(Shelf.FACTS, "small", int) is None
        store._database.execute("PRAGMA max_page_count = 100000")
        store.commit()
        assert store.get(Shelf.FACTS, "small", int) == 1
