"""Connections to SQLite or PostgreSQL that fail quickly, and all in one way."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

DEFAULT_STORE = "sqlite:///prefelicit.db"
PATIENCE = 2  # seconds to wait for a lock or a connection
_FAULT_MEMORY = 30  # seconds for which a refused write is reported
# By durability. A transaction that starts as a reader could not wait for SQLite's write lock.
_SQLITE_BEGIN = {
    True: ("PRAGMA synchronous=FULL", "BEGIN IMMEDIATE"),
    False: ("PRAGMA synchronous=NORMAL", "BEGIN IMMEDIATE"),
}
_POSTGRES_BEGIN = {True: ("BEGIN",), False: ("BEGIN", "SET LOCAL synchronous_commit = off")}


class StoreError(OSError):
    """The database is down, locked, full or damaged. The message holds no password or data."""


class Database:
    """The database at a URL, or in the SQLite file at a path. It connects on first use."""

    def __init__(self, address: str | Path) -> None:
        url = _read_address(str(address))
        self.path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self.path or url.set(query={}).render_as_string(hide_password=True))
        self.engine = _sqlite_engine(url) if self.path else _postgres_engine(url)
        self._sqlite_writer = threading.Lock()
        self._fault, self._fault_time = "", 0.0

    @property
    def write_fault(self) -> str | None:
        """Why this process's latest write failed, if that was lately."""
        is_recent = time.monotonic() - self._fault_time < _FAULT_MEMORY
        return self._fault if self._fault and is_recent else None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Yield a connection on which each statement is its own transaction."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            raise _unavailable(error) from None

    def first_row(self, query: str, key: bytes) -> Any:
        """Run SQL in the driver's own style, in a third of the time that `reading` would take."""
        try:
            with closing(self.engine.raw_connection()) as connection:
                cursor = connection.cursor()
                cursor.execute(query, [key] if self.path else {"key": key})
                return next(iter(cursor.fetchall()), None)
        except (self.engine.dialect.loaded_dbapi.Error, sa.exc.SQLAlchemyError) as error:
            raise _unavailable(error) from None

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """Yield a transaction, which is on disk once the block has ended.

        One that is not `durable` does not wait for the disk, and a power cut may undo it whole.
        """
        try:
            with self._turn(), self.reading() as connection:
                for statement in (_SQLITE_BEGIN if self.path else _POSTGRES_BEGIN)[durable]:
                    connection.exec_driver_sql(statement)
                yield connection
                connection.commit()
        except StoreError as error:
            self._fault, self._fault_time = str(error), time.monotonic()
            raise
        self._fault = ""

    def purge(self) -> None:
        """Empty SQLite's write-ahead log, which keeps earlier copies of deleted rows."""
        if not self.path:
            return
        deadline = time.monotonic() + PATIENCE
        with self._turn(), self.reading() as connection:
            # SQLite waits for readers and writers, but not for another worker's checkpoint.
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    raise StoreError("The store is not available: another program is reading it.")
                time.sleep(0.01)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Queue this process's writers, since SQLite's own waiting is by ever longer sleeps."""
        if not self.path:
            yield
            return
        if not self._sqlite_writer.acquire(timeout=PATIENCE):
            raise StoreError("The store is not available: database is locked.")
        try:
            yield
        finally:
            self._sqlite_writer.release()


def _read_address(address: str) -> sa.URL:
    try:
        is_url = "://" in address
        url = sa.make_url(address) if is_url else sa.URL.create("sqlite", database=address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    kind = url.get_backend_name()
    if (
        kind == "sqlite"
        and url.database not in (None, "", ":memory:")
        and "password=" not in address
    ):
        return sa.URL.create("sqlite", database=str(Path(url.database or "").expanduser()))
    if kind in ("postgres", "postgresql") and "@" not in (url.host or ""):
        return url.set(drivername="postgresql+psycopg")
    # The address is not quoted, as it may hold a password.
    raise ValueError(
        "The store must be a SQLite file, such as sqlite:///answers.db, or a URL such as "
        "postgresql://user:password@host/database, with any @ in the password written as %40."
    )


_ENGINE: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",
    "hide_parameters": True,
    "pool_size": 16,
    "pool_timeout": PATIENCE,
}


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": PATIENCE}, **_ENGINE)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for setting in ("journal_mode=WAL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {setting}")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    patience = {"connect_timeout": PATIENCE, "tcp_user_timeout": 5_000 * PATIENCE}
    arguments = {name: value for name, value in patience.items() if name not in url.query}
    try:
        engine = sa.create_engine(url, connect_args=arguments, pool_pre_ping=True, **_ENGINE)
    except ImportError:
        raise ValueError('PostgreSQL needs its driver: pip install "psycopg[binary]"') from None

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute(f"SET lock_timeout = '{PATIENCE}s'")

    return engine


def _unavailable(error: Exception) -> StoreError:
    """Give only the driver's first line, since later lines can quote a row."""
    cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
    return StoreError(f"The store is not available: {cause}.")
