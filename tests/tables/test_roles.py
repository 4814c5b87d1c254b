"""Python and the served model find columns and ids as the commands do."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from prefelicit import (
    Elicitor,
    ExpertPanelModel,
    NewUserSplit,
    PairedComparisonModel,
    PreferenceClassifier,
    make_routes,
    pairs_from_choices,
)
from prefelicit.tables.errors import InputError, MissingColumnError, Setting
from prefelicit.tables.ids import read_ids
from prefelicit.tables.roles import find_roles
from prefelicit.tracking.serving import ServedModel

LOG, _ = make_routes(n_users=8, n_queries=20, random_state=0)
LOG["user"] = LOG["user"].str[1:].astype(int)
X, Y = pairs_from_choices(LOG, user="user", option="option")
OPTIONS = LOG[LOG["user"] == 7].head(9).drop(columns=["chosen", "option"])

SPELLINGS = {
    "headers": OPTIONS.rename(columns=str.title),
    "float id": OPTIONS.assign(user="7.0"),
    "spaced id": OPTIONS.assign(user=" 7"),
    "mixed ids": OPTIONS.assign(user=["7", 7.0, "7.0 "] * 3),
    "user in the index": OPTIONS.set_index("user"),
    "both in the index": OPTIONS.set_index(["query", "user"]),
}


def fit(X):
    return PreferenceClassifier("linear", user="user").fit(X, Y)


def arrow(table):
    return pa.Table.from_pandas(table, preserve_index=False)


@pytest.fixture(scope="module")
def model():
    return fit(X)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gets_the_users_own_ranking(model, spelling):
    expected = model.rank(OPTIONS, query="query")
    assert expected["utility"].to_numpy() != pytest.approx(model.utility(OPTIONS.assign(user=0.5)))
    options = SPELLINGS[spelling]
    ranked = model.rank(options, query="query")
    assert ranked.drop(columns=["utility", "rank", "probability"]).equals(options)
    for found in (ranked, ServedModel(model, "query").predict(options)):
        assert found["utility"].tolist() == pytest.approx(expected["utility"].tolist())
        assert found["rank"].tolist() == expected["rank"].tolist()


def test_an_elicitor_starts_from_the_same_user(model):
    started = Elicitor(SPELLINGS["float id"].rename(columns=str.upper), model)
    assert started.utility() == pytest.approx(model.utility(OPTIONS))


@pytest.mark.parametrize(
    "table",
    [X.rename(columns={"user": "User"}), X.set_index("user", append=True)],
    ids=["header", "index"],
)
def test_fitting_and_splitting_find_the_user_too(model, table):
    assert fit(table).utility(OPTIONS) == pytest.approx(model.utility(OPTIONS))
    found, expected = (next(NewUserSplit(2).split(each))[1] for each in (table, X))
    assert found.tolist() == expected.tolist()


def test_an_update_reaches_the_known_user():
    model = fit(X).update(X[:2].assign(user=["7.0", " 7"]), Y[:2])
    assert len(model.users_) == 8


def test_ids_that_a_model_tells_apart_stay_apart():
    known = np.array([" 7", "007", "7", "7.0"])
    codes, ids = read_ids(pd.Series(["7.0", " 7", "007.0", "7"]), known)
    assert [ids[code] for code in codes] == ["7.0", " 7", "007.0", "7"]


def test_other_data_frames_keep_their_column_names(model):
    assert pairs_from_choices(arrow(LOG), user="user", option="option")[0].equals(X)
    assert model.predict_proba(arrow(X)) == pytest.approx(model.predict_proba(X))
    assert model.utility(arrow(OPTIONS)) == pytest.approx(model.utility(OPTIONS))
    assert fit(arrow(X)).features_ == model.features_
    games = pd.DataFrame({"a": ["x", "y"], "b": ["y", "x"], "home": [1, 0]})
    rater = PairedComparisonModel().fit(arrow(games), [1, -1])
    assert rater.coef_table().index.tolist() == ["home"]
    marks = pd.DataFrame({"Project": list("ppqq"), "Expert": list("xyxy")})
    panel = ExpertPanelModel().fit(arrow(marks), [1, 2, 4, 5])
    assert panel.projects().index.tolist() == ["q", "p"]


def test_a_missing_column_carries_its_name_and_remedy():
    with pytest.raises(MissingColumnError) as caught:
        find_roles(["time"], {"user": "who"})
    assert (caught.value.column, caught.value.remedy) == ("who", [Setting("user")])


def test_a_column_has_one_role():
    with pytest.raises(InputError, match="both user= and query="):
        find_roles(["ID"], {"user": "id", "query": "ID"})
