import sys

import numpy as np
import pandas as pd

from prefelicit.cli.output import print_table, say


def test_a_pipe_gets_csv_at_full_precision(capsys):
    print_table(pd.DataFrame({"item": ["=1+1"], "strength": [-1 / 3]}, index=[5]))
    assert capsys.readouterr().out == "item,strength\n'=1+1,-0.3333333333333333\n"


def test_a_terminal_gets_aligned_text_and_obeys_none_of_it(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    items = ["[red]x[/]", "\x1b[2J\n", "東京"]
    print_table(pd.DataFrame({"item": items, "level": [-1 / 3, np.nan, 2], "n": [1.0, 20, 3]}))
    assert capsys.readouterr().out.splitlines() == [
        "\x1b[1mitem        level   n\x1b[0m",
        "[red]x[/]  -0.333   1",
        "\\x1b[2J\\n          20",
        "東京        2.000   3",
    ]


def test_small_numbers_keep_their_digits(capsys):
    print_table(pd.DataFrame({"x": [0.000123, 0.000456]}), err=True)
    assert capsys.readouterr().err.split() == ["x", "0.000123", "0.000456"]


def test_messages_go_to_standard_error(capsys):
    say("[bold]a\x07\nb")
    assert capsys.readouterr() == ("", "[bold]a\\x07\nb\n")
