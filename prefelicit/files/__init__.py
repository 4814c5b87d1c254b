"""Reading and writing tables, and saving and loading models."""

from prefelicit.files.atomic import atomic_write
from prefelicit.files.models import load, save
from prefelicit.files.tables import read_table
from prefelicit.files.writing import append_row, write_csv
from prefelicit.tables.headers import find_column, match_columns

__all__ = [
    "append_row",
    "atomic_write",
    "find_column",
    "load",
    "match_columns",
    "read_table",
    "save",
    "write_csv",
]
