"""Personal data, in rows that never move, so that overwriting one leaves no copy behind.

SQLite's `secure_delete` is not enough. Deleting or resizing a row makes SQLite move its
neighbours between pages, and their old copies stay in the file when they are deleted in turn. So
slots are only appended, or overwritten at the same size.
"""

import sqlalchemy as sa

from prefelicit.service.schema import slots

_END, _BLANK = b"\n", b" "
_ADD = slots.insert().returning(slots.c.slot)
_IS_SLOT = slots.c.slot == sa.bindparam("number")
_SIZE = sa.select(sa.func.length(slots.c.data)).where(_IS_SLOT)
_SET = slots.update().where(_IS_SLOT)


def write(connection: sa.Connection, data: bytes, slot: int | None = None) -> int:
    """Put data in place of what `slot` holds, or in a new slot if need be. Return the slot."""
    data += _END
    if slot is not None:
        size = connection.execute(_SIZE, {"number": slot}).scalar_one()
        fits = len(data) <= size
        connection.execute(_SET, {"number": slot, "data": (data * fits).ljust(size, _BLANK)})
        if fits:
            return slot
    return connection.execute(_ADD, {"data": data}).scalar_one()


def wipe(connection: sa.Connection, which: sa.Select) -> None:
    """Blank the slots whose numbers a query selects."""
    sizes = sa.select(slots.c.slot, sa.func.length(slots.c.data)).where(slots.c.slot.in_(which))
    if blanks := [{"number": at, "data": _BLANK * size} for at, size in connection.execute(sizes)]:
        connection.execute(_SET, blanks)


def read(stored: bytes | None) -> bytes:
    """Return the data in a slot's column; nothing, if it is blank."""
    return (stored or b"").rstrip(_BLANK).removesuffix(_END)
