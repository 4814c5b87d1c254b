import click
import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit.cli.inputs import TABLE, naming_rows, read_input, reading_options


@click.command()
@click.argument("data", type=TABLE)
@reading_options
def show(data):
    click.echo(read_input(data, decimal=".").to_dict("index"))


def test_the_flags_reach_the_reader():
    flags = ["-", "--decimal", ",", "--header-row", "2", "--text", "B"]
    result = CliRunner().invoke(show, flags, input="by;Ann\na;b\n1,234;5\n")
    assert result.stdout == "{3: {'a': 1.234, 'b': '5'}}\n"


def test_a_misspelt_text_column_is_an_error():
    with pytest.raises(ValueError, match=r"no column 'c' \(--text\)"):
        CliRunner().invoke(show, ["-", "--text", "c"], input="a,b\n1,2\n", catch_exceptions=False)


@pytest.mark.parametrize(
    ("raised", "shown"),
    [
        ("A gap at position 0.", "A gap at row 4."),
        ("See positions 1, 2 and 1,000.", "See rows 5, 6 and 1004."),
        ("Past the end, at position 5000.", "Past the end, at position 5000."),
    ],
)
def test_positions_become_the_files_rows(raised, shown):
    with pytest.raises(ValueError) as caught, naming_rows(pd.DataFrame(index=range(4, 2000))):
        raise ValueError(raised)
    assert str(caught.value) == shown
