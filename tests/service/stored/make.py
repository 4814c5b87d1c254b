"""Write the fixture of the store's latest format. Never rewrite that of a released one."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from prefelicit.service.answers import Answer
from prefelicit.service.schema import MIGRATIONS
from prefelicit.service.store import Store

TIME = "2027-01-04T12:00:00.000+00:00"
ANSWERS = [
    Answer("1", "zoë", [{"time": 5}, {"time": None}], {"rain": True}, chosen=0, time=TIME),
    Answer("2", "zoë", [{"by": "bus"}, {}], grade=0, study="s", notes={"side": 1}, time=TIME),
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store.open(path := Path(folder, "store.db"))) as store:
            for answer in (*ANSWERS, Answer("3", "gone", [{}, {}], chosen=1)):
                store.add(answer)
            store.keep_belief("zoë", 2, b"model", b"belief ")
            store.erase("gone")
        with closing(sqlite3.connect(path)) as connection:
            lines = [line.rstrip() for text in connection.iterdump() for line in text.splitlines()]
    out = Path(__file__).with_name(f"store-{1 + len(MIGRATIONS)}.sql")
    out.write_text("\n".join(lines) + "\n", encoding="utf-8")
