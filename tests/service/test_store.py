import random
import sqlite3
import stat
from contextlib import closing

import pytest

from monitor.errors import UserError
from monitor.storage import migrations
from monitor.storage.folder import FILE_NAME, reading, writing
from monitor.storage.store import FORMAT_VERSION, Shelf, WriteError

# It does not compress.
LEARNED = random.Random(0).randbytes(70_000)


@pytest.fixture
def folder(tmp_path):
    with writing(tmp_path / "state") as store:
        store.put(Shelf.SITES, "hill", LEARNED)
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
        pytest.param(lambda data: data.replace(LEARNED[30_000:30_004], b"junk"), id="one byte"),
        pytest.param(lambda data: data.replace(b"hill", b"hull"), id="a key"),
        pytest.param(lambda data: data[:4096] + bytes(8192) + data[12_288:], id="zeroed pages"),
        pytest.param(lambda data: data.replace(b"CREATE", b"\xff\xfeEATE"), id="schema"),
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
        store.put(Shelf.SITES, "large", LEARNED)
        with pytest.raises(WriteError, match="disk is full"):
            store.commit()
        assert store.get(Shelf.FACTS, "small", int) is None
        store._database.execute("PRAGMA max_page_count = 100000")
        store.commit()
        assert store.get(Shelf.FACTS, "small", int) == 1


def test_a_range_of_keys_is_read(folder):
    with writing(folder) as store:
        for key in "abcd":
            store.put(Shelf.FACTS, key, 1)
        store.commit()
        assert [key for key, _ in store.items(Shelf.FACTS, int, start="b", stop="d")] == ["b", "c"]


def test_a_missing_shelf_reads_as_empty_and_is_added_by_a_writer(folder):
    execute(folder / FILE_NAME, "DROP TABLE replies")
    with reading(folder) as store:
        assert not list(store.items(Shelf.REPLIES, int))
    with writing(folder) as store:
        store.put(Shelf.REPLIES, 1, 2)
        store.commit()
        assert store.get(Shelf.REPLIES, 1, int) == 2


def test_a_migration_is_stored_whole_or_not_at_all(folder, monkeypatch):
    def migrate(store, stored_format):
        store._database.execute(f"PRAGMA max_page_count = {room}")
        store.delete(Shelf.FACTS, "old")
        store.put(Shelf.FACTS, "new", LEARNED)

    def found():
        with reading(folder) as store:
            return store.format, [key for key, _ in store.items(Shelf.FACTS, bytes)]

    with writing(folder) as store:
        store.put(Shelf.FACTS, "old", b"")
        store.commit()
    execute(folder / FILE_NAME, "PRAGMA user_version = 1")
    monkeypatch.setattr(migrations, "migrate", migrate)
    room = 1
    with pytest.raises(WriteError), writing(folder):
        pass
    assert found() == (1, ["old"])
    room = 100_000
    with writing(folder):
        pass
    assert found() == (FORMAT_VERSION, ["new"])
