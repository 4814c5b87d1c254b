import pickle
import subprocess
import sys

from prefelicit.cli.output import as_flag
from prefelicit.tables.errors import InputError, MissingColumnError, Position, Row, Setting

PARTS = ("'position 0' at ", Position(1), ". Pass ", Setting("header_row", 2), ".")


def test_each_interface_words_the_same_fields():
    error = InputError(*PARTS, column="cost")
    assert str(error) == "'position 0' at position 1. Pass header_row=2."
    in_file = error.located([4, 5]).prefixed("trips.csv: ")
    assert in_file.worded(as_flag) == "trips.csv: 'position 0' at row 5. Pass --header-row 2."
    assert (in_file.column, in_file.rows) == ("cost", [Row(5)])
    assert in_file.remedy == [Setting("header_row", 2)]


def test_an_error_crosses_between_processes_whole():
    error = pickle.loads(pickle.dumps(MissingColumnError(*PARTS, column="cost")))
    assert (type(error), error.args, error.column) == (MissingColumnError, PARTS, "cost")


def test_errors_need_no_heavy_library():
    code = "import sys, prefelicit.tables.errors; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
