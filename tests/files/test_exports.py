"""Files as other programs write them: without a header, with several, nested or untidy."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from prefelicit.files import read_table
from prefelicit.tables.errors import InputError

SURVEY = (Path(__file__).parent / "samples/survey_extra_headers.csv").read_text().splitlines(True)


def read(content, **settings):
    data = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(data), **settings)


def as_workbook(text):
    rows = pd.read_csv(io.StringIO(text), header=None, dtype=str)
    rows.to_excel(book := io.BytesIO(), header=False, index=False)
    return book.getvalue()


@pytest.mark.parametrize("save", [str, as_workbook])
@pytest.mark.parametrize("extra", [[1, 2], [1], [2]])
def test_a_survey_tools_extra_header_rows_are_skipped(extra, save):
    text = "".join([SURVEY[0], *(SURVEY[row] for row in extra), *SURVEY[3:]])
    table = read(save(text), row_numbers=True)
    assert table.index[0] == 2 + len(extra)
    clean = pd.read_csv(io.StringIO("".join([SURVEY[0], *SURVEY[3:]])))
    assert_frame_equal(table.reset_index(drop=True), clean)


@pytest.mark.parametrize(
    "text",
    [
        "4,5,3,2\n2,3,2,1\n5,5,4,4\n",
        "4,4,4\n2,3,2\n1,1,3\n2,2,2\n",
        "10,9,8\n2,3,2\n5,5,4\n3,4,3\n",
        "3,4,5\n2,3,2\n5,5,4\n3,4,1\n",
        "p1,1,2,3\np2,2,3,2\n",
        "1,2,3\n0.5,1,2\n0.33,0.5,1\n",
        ",7,9\n3,,6\n1,4,\n",
        "1,,\n3,1,\n7,5,1\n",
        "4,,,2\n2,3,2,1\n5,5,4,4\n",
        "p1,4,5,3\np2,2,3,2\np3,5,5,4\n",
        "A,0,7,9\nB,3,0,6\nC,1,4,0\n",
        "0,5;1,5\n2,5;0,5\n1;1\n",
        "0.0e+00 7.0e+00\n3.0e+00 0.0e+00\n",
        " 0  7 19\n13  0  6\n 1  4  0\n",
    ],
)
def test_a_first_row_of_data_is_no_header(text):
    table = read(text, used=[])
    assert len(table) == text.count("\n")
    assert list(table) == [str(number + 1) for number in range(table.shape[1])]


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n4,5,3\n2,3,2\n1,1,2\n2,2,2\n",
        "7,3,5\n0,7,9\n3,0,6\n1,4,0\n",
        ",7,3\n7,0,4\n3,9,0\n",
        "item,7,3\n7,0,4\n3,9,0\n",
        "104,101,117\n4,5,3\n2,3,2\n",
        "entry,1,2,3\nA,4,5,3\nB,2,3,1\n",
        "entry,9,7,31\nA,4,5,3\nB,2,3,1\n",
        "entry,2019,2021\nA,4,5\nB,2,3\n",
        "project,4,2,3\nA,4,5,3\nB,2,3,1\n",
        "entry,4,2,3\n1,4,5,3\n2,2,3,1\n",
    ],
)
def test_numbers_may_name_the_columns(text):
    assert list(read(text)) == text.split("\n")[0].split(",")


@pytest.mark.parametrize("text", ["entry,2,4,5\nA,4,5,3\nB,2,3,1\n", "1,2,3\n4,5,3\n2,3,1\n"])
def test_a_first_row_that_could_be_either_needs_the_users_word(text):
    with pytest.raises(InputError, match="header_row=1, or header_row=0"):
        read(text)
    assert (len(read(text, header_row=1)), len(read(text, header_row=0))) == (2, 3)


@pytest.mark.parametrize("mark", [",", ";"])
def test_where_text_is_quoted_a_bare_na_is_a_gap(mark):
    text = '"","a","b","x"\n"1","NA","y,NA,z",1\n"2",NA,"y",NA\n'.replace(",", mark)
    table = read(text, text=["a"])
    assert table["a"].isna().tolist() == [False, True]
    assert table["b"][0] == f"y{mark}NA{mark}z"
    assert read('"a","b"\nNA,ZA\n', text=["a"])["a"][0] == "NA"


def test_more_words_can_stand_for_a_gap():
    table = read("who,x\n-,1\nb,-\nc,Absent\n", text=["who"], gaps=["-", "absent"])
    assert_frame_equal(table, pd.DataFrame({"who": ["-", "b", "c"], "x": [1, np.nan, np.nan]}))


GAMES = [
    {"home": {"name": "Ash", "goals": {"full": 2}}, "tags": ["cup", None]},
    {"home": {"name": "Elm", "goals": None}, "tags": []},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(GAMES),
        "\n".join(map(json.dumps, GAMES)),
        json.dumps({"games": GAMES}),
        json.dumps({"games": GAMES}, indent=1),
        pd.DataFrame(GAMES).to_parquet(),
    ],
    ids=["array", "lines", "wrapped", "indented", "Parquet"],
)
def test_inner_objects_become_columns_and_a_list_is_refused_if_it_is_used(content):
    table = read(content, used=["home.name", "home.goals.full"])
    assert table["home.name"].tolist() == ["Ash", "Elm"]
    assert table["home.goals.full"].dropna().tolist() == [2]
    assert table["tags"][0] == '["cup", null]'
    with pytest.raises(InputError, match="'tags' holds lists"):
        read(content)


def test_a_wrappers_other_keys_apply_to_every_record():
    table = read('{"user": "u1", "options": [{"time": 5}, {"time": 7}]}')
    assert table.to_dict("list") == {"user": ["u1", "u1"], "time": [5, 7]}


@pytest.mark.parametrize(
    ("header_end", "row_end"),
    [("odds", "1.5,2.5"), ("odds,,", "1.5,,#REF!"), ("odds", "x,")],
)
def test_untidiness_beyond_the_used_columns_is_no_error(header_end, row_end):
    text = f"a,b,goals,{header_end}\n" + "x,y,1,2\n" * 3 + f"y,z,0,{row_end}\n"
    assert read(text, used=["a", "b"])["b"].tolist() == ["y", "y", "y", "z"]
    with pytest.raises(InputError):
        read(text)


def test_a_repeated_header_matters_only_if_it_is_used():
    assert read("a,odds,Odds\nx,1,2\n", used=["a"])["a"].tolist() == ["x"]
    with pytest.raises(InputError, match="is repeated"):
        read("a,odds,Odds\nx,1,2\n", used=["odds"])


@pytest.mark.parametrize("row", ["Lee, A,z,0,2", "Lee, A, B,z,0,2"])
def test_a_stray_separator_in_a_used_column_is_still_refused(row):
    with pytest.raises(InputError, match="cells in row 4"):
        read(f"a,b,goals,odds\nx,y,1,2\ny,x,1,2\n{row}\n", used=["a", "b"])


@pytest.mark.parametrize("mark", [" ", "\t", ","])
def test_rs_row_names_need_no_header(mark):
    text = '"team"|"goals"|"won"\n"1"|"Ash Vale"|2|TRUE\n"3"|"Elm"|0|FALSE\n'
    expected = {"": [1, 3], "team": ["Ash Vale", "Elm"], "goals": [2, 0], "won": [True, False]}
    assert read(text.replace("|", mark)).to_dict("list") == expected


@pytest.mark.parametrize("first", ["Ann,Bo,1", "Cy,Ann,0"])
def test_a_first_row_whose_names_recur_is_data(first):
    assert len(read(f"{first}\nBo,Cy,1\nCy,Ann,0\nAnn,Bo,0\n")) == 4


@pytest.mark.parametrize("outcome", ["a", "left", "draw"])
def test_an_outcome_that_could_be_a_header_does_not_make_one(outcome):
    assert len(read(f"Ann,Bo,{outcome}\nBo,Cy,b\nCy,Ann,{outcome}\n")) == 3


def test_a_first_row_of_new_names_and_a_usual_value_is_refused():
    with pytest.raises(InputError, match="may name the columns, or be data"):
        read("Di,Ed,1\nBo,Cy,1\nCy,Ann,0\n")


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nb,c\nc,a\n",
        "x,y\nPlayer 1,Player 2\nPlayer 3,Player 4\n",
        "first,second\na,b\nc,d\n",
        "one,two,won\nhome,away,left\naway,home,right\n",
        "dish,cuisine,1,2\nsoup,Thai,1,2\npie,Greek,2,1\n",
        "land,region,2019\nPeru,south,1500\nCuba,north,2500\n",
        ",Ann,Bo\nAnn,-,W\nBo,L,-\n",
        "colour1,colour2,liked\nwhite,black,white\nred,green,red\n",
    ],
)
def test_a_header_may_resemble_its_rows(text):
    assert list(read(text)) == text.split("\n")[0].split(",")


def test_a_title_may_be_as_wide_as_the_table():
    assert list(read("Ladder, spring\nwinner,loser\nAnn,Bo\nBo,Cy\n")) == ["winner", "loser"]
    with pytest.raises(InputError, match="If that row is the header"):
        read("Fares, spring\ntime,cost\n5,1\n6,2\n7,3\n")


def test_rs_matrix_needs_no_corner():
    table = read('"x" "y"\n"x" 0 3\n"y" 1 0\n')
    assert table.to_dict("list") == {"": ["x", "y"], "x": [0, 1], "y": [3, 0]}


def test_a_decimal_comma_in_every_row_makes_no_row_names():
    with pytest.raises(InputError, match="one too many"):
        read("id,cost\n1,2,50\n2,3,10\n")


def test_spaces_separate_numbers_below_a_header():
    table = read("ID   TT  CHOICE\n 1  2.5  2\n 2   NA  1\n")
    assert table.fillna(0).to_dict("list") == {"ID": [1, 2], "TT": [2.5, 0], "CHOICE": [2, 1]}
