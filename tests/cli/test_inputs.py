import click
import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit.cli.inputs import TABLE, naming_rows, read_input, reading_options
from prefelicit.tables.errors import (
    InputError,
    Position,
    Setting,
)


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
    with pytest.raises(InputError, match="no column 'c'") as caught:
        CliRunner().invoke(show, ["-", "--text", "c"], input="a,b\n1,2\n", catch_exceptions=False)
    assert caught.value.remedy == [Setting("text")]


def test_positions_become_the_files_rows_and_users_text_is_left_alone():
    with pytest.raises(InputError) as caught, naming_rows(pd.DataFrame(index=range(4, 2000))):
        raise InputError("'position 1' is at ", Position(1000), ".")
    assert str(caught.value) == "'position 1' is at row 1004."
