import sqlite3
import stat
from contextlib import closing

import pytest
from support.stores import tamper

from casenote import InputError, Memory, StoreError
from casenote.bench.faults import disk, files
from casenote.bench.faults.ledger import NotRun
from casenote.store import migrations


def test_a_newer_format_is_refused(db):
    tamper(db, "UPDATE settings SET value = '9999' WHERE name = 'format'")
    with pytest.raises(StoreError, match="format 9999.*upgrade casenote"):
        Memory(db)


def test_a_migration_applies_wholly_or_not_at_all(db, quick, tmp_path, monkeypatch):
    quick.add("kept")
    script, number = tmp_path / "next.sql", migrations.FORMAT + 1
    migrations.scoped_tables()  # Cached before it can see the made-up migration.
    monkeypatch.setitem(migrations._FILES, number, script)
    monkeypatch.setattr(migrations, "FORMAT", number)
    script.write_text("CREATE TABLE later (n INTEGER); DELETE FROM notes; not sql")
    with pytest.raises(StoreError):
        Memory(db)
    script.write_text("CREATE TABLE later (n INTEGER)")
    for _ in range(2):
        with Memory(db) as memory:
            assert memory.count() == 1
    tamper(db, "INSERT INTO later VALUES (1)")


def test_a_read_only_store_is_searched_but_not_written(db):
    try:
        assert files.read_only(db).problems == []
    except NotRun as reason:
        pytest.skip(str(reason))


def test_a_foreign_store_is_refused(db):
    assert files.foreign(db).problems == []


def test_a_truncated_file_is_refused(cli):
    assert cli("bench", "faults", "truncated").stdout.split()[:3] == ["ok", "truncated", "SQLite"]


def test_a_large_disk_is_never_filled(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "_LARGEST_DISK", 1)
    with pytest.raises(InputError, match="throwaway file system"):
        disk.check_small(tmp_path)


def test_a_new_file_is_private_and_its_folder_is_made(tmp_path):
    path = tmp_path / "new folder" / "what? #1.db"
    Memory(path).close()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(StoreError, match="needs 3.35"):
        Memory("memory.db")


def test_bad_locations_are_named(tmp_path):
    with pytest.raises(StoreError, match="cannot be opened"):
        Memory(tmp_path)
    with pytest.raises(InputError, match="empty"):
        Memory(" ")
    with pytest.raises(InputError, match="not a mysql:// URL"):
        Memory("mysql://user:secret@/db")


@pytest.fixture
def later_format(tmp_path, monkeypatch):
    """Adds a migration, after a gap in the numbers."""

    def add(sql):
        script, number = tmp_path / "later.sql", migrations.FORMAT + 3
        script.write_text(sql)
        monkeypatch.setitem(migrations._FILES, number, script)
        monkeypatch.setattr(migrations, "FORMAT", number)
        migrations.scoped_tables.cache_clear()

    yield add
    migrations.scoped_tables.cache_clear()


def test_an_added_column_is_backed_up(db, quick, later_format):
    quick.add("kept")
    later_format("ALTER TABLE notes ADD COLUMN colour TEXT NOT NULL DEFAULT 'red'; UPDATE notes SET colour = 'blue'")
    with Memory(db) as memory:
        memory.backup("copy.db")
    with closing(sqlite3.connect("copy.db")) as copy:
        assert copy.execute("SELECT text, colour FROM notes").fetchall() == [("kept", "blue")]


def test_an_old_store_that_is_read_only_says_what_it_needs(postgres, later_format):
    Memory(postgres).close()
    later_format("CREATE TABLE later (n INTEGER)")
    with pytest.raises(StoreError, match="must be upgraded .* is read-only.* It is unchanged"):
        Memory(postgres + "%20-cdefault_transaction_read_only%3Don")
