"""The store's tables, and the steps that bring an older store up to date."""

from collections.abc import Callable

import sqlalchemy as sa

metadata = sa.MetaData()
_SLOT = sa.BigInteger().with_variant(sa.Integer, "sqlite")  # SQLite numbers only an INTEGER key

versions = sa.Table(
    "prefelicit_version", metadata, sa.Column("version", sa.Integer, nullable=False)
)

# All personal data is here. The other tables hold only hashes and numbers.
slots = sa.Table(
    "prefelicit_slots",
    metadata,
    sa.Column("slot", _SLOT, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

users = sa.Table(
    "prefelicit_users",
    metadata,
    sa.Column("user_key", sa.LargeBinary, primary_key=True),
    # Every change to a user raises this first, which makes that user's writers take turns.
    sa.Column("revision", sa.BigInteger, nullable=False),
    # A random number for the latest erasure. It outlives the user, since old models may too.
    sa.Column("erasure", sa.BigInteger),
    # A cache: the slot holds what `model` believes after the answers up to revision `learned`.
    sa.Column("model", sa.LargeBinary),
    sa.Column("learned", sa.BigInteger),
    sa.Column("slot", sa.BigInteger),
)

answers = sa.Table(
    "prefelicit_answers",
    metadata,
    # The slot holds the fields of an Answer, as JSON.
    sa.Column("slot", _SLOT, primary_key=True, autoincrement=False),
    sa.Column("id_key", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("user_key", sa.LargeBinary, nullable=False),
    # Slots can commit out of order. One user's revisions cannot.
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("digest", sa.BigInteger, nullable=False),
    sa.Column("study", sa.Text),
    sa.Index("prefelicit_answers_by_user", "user_key", "revision"),
    sa.Index("prefelicit_answers_by_study", "study", "slot"),
)

surveys = sa.Table(
    "prefelicit_surveys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),  # the `study` of its answers
    sa.Column("secret", sa.LargeBinary, nullable=False),  # from which its links are derived
    sa.Column("design", sa.JSON, nullable=False),  # digests of what was asked
)

MIGRATIONS: list[Callable[[sa.Connection], None]] = []
"""The first turns version 1 into version 2, and so on."""

_SCHEMA_LOCK = 0x70726566  # any number that PostgreSQL's other clients do not lock


def upgrade(connection: sa.Connection) -> None:
    """Create the tables, or migrate them, within the caller's transaction."""
    latest = 1 + len(MIGRATIONS)
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
    if not sa.inspect(connection).has_table(versions.name):
        metadata.create_all(connection)
        connection.execute(versions.insert().values(version=latest))
    for migrate in MIGRATIONS[stored_version(connection) - 1 :]:
        migrate(connection)
        connection.execute(versions.update().values(version=versions.c.version + 1))


def is_current(connection: sa.Connection) -> bool:
    exists = sa.inspect(connection).has_table(versions.name)
    return exists and stored_version(connection) == 1 + len(MIGRATIONS)


def stored_version(connection: sa.Connection) -> int:
    version: int = connection.execute(sa.select(versions.c.version)).scalar_one()
    if version > 1 + len(MIGRATIONS):
        raise ValueError(
            f"The store has the newer format {version}. Upgrade prefelicit to open it."
        )
    return version
