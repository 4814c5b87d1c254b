"""Requests, as MLflow's scoring server takes them, must get the fitted model's own answer."""

import json
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier, pairs_from_choices
from prefelicit.tracking.packaging import write_mlflow_model
from prefelicit.tracking.store import import_mlflow, quiet_mlflow

HEADER = "user_id,query,extra,ride,day\n"
ROWS = "7,1.1,None,0:30,2024-03-02\n7,1.1,NA,0:40,2024-03-05\n"
ROWS += "NA,1.10,010,0:35,2024-03-09\nNA,1.10,None,0:50,2024-03-04\n"


def typed(text):
    table = pd.read_csv(StringIO(text), dtype=str, keep_default_na=False)
    return table.assign(ride=pd.to_timedelta(table["ride"] + ":00"), day=pd.to_datetime(table.day))


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    user, extra = rng.integers(2, size=200).repeat(2), rng.integers(3, size=400)
    ride, day = rng.integers(20, 60, 400), rng.integers(10, size=400)
    utility = extra + (user - 0.8) * ride / 5 - day / 4 + rng.gumbel(size=400)
    log = pd.DataFrame(
        {
            "query": np.arange(400) // 2,
            "user_id": np.array(["7", "NA"])[user],
            "extra": np.array(["None", "NA", "010"])[extra],
            "ride": pd.to_timedelta(ride, unit="min"),
            "day": pd.Timestamp("2024-03-01") + pd.to_timedelta(day, unit="D"),
            "chosen": utility == utility.reshape(-1, 2).max(axis=1).repeat(2),
        }
    )
    pairs = pairs_from_choices(log, user="user_id")
    return PreferenceClassifier(basis="linear", user="user_id").fit(*pairs)


@pytest.fixture(scope="module")
def served(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    with quiet_mlflow(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        write_mlflow_model(model, folder)
        return import_mlflow().pyfunc.load_model(folder)


def post(served, body, kind="text/csv"):
    from mlflow.pyfunc.scoring_server import invocations

    answer = invocations(body, kind, served, served.metadata.get_input_schema())
    return pd.DataFrame(json.loads(answer.response)["predictions"])


def post_json(served, table, **more):
    records = json.loads(table.to_json(orient="records", date_format="iso"))
    return post(served, json.dumps({"dataframe_records": records, **more}), "application/json")


def assert_same(answer, model):
    expected = model.rank(typed(HEADER + ROWS), query="query")[["utility", "rank", "probability"]]
    assert list(answer) == list(expected)
    np.testing.assert_allclose(answer.to_numpy(float), expected.to_numpy(float))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROWS,
        "User ID, Query ,EXTRA,Ride,Day\n" + ROWS,
        HEADER + ROWS.replace("7,", "7.0,"),
        HEADER + ROWS.replace("7,", " 7,"),
        HEADER + ROWS.replace("7,1.1,NA", ",1.1,NA"),
        (HEADER + ROWS).replace(",", ";"),
    ],
)
def test_csv_is_read_as_typed(served, model, text):
    assert_same(post(served, text), model)


def test_json_and_data_frames_get_the_same_answer(served, model):
    table = typed(HEADER + ROWS)
    assert_same(served.predict(table), model)
    assert_same(served.predict(table.set_index("user_id")), model)
    assert_same(post_json(served, table.rename(columns={"user_id": "User ID"})), model)
    assert_same(post_json(served, table.rename(columns={"query": "Query"})), model)
    assert_same(post_json(served, table.assign(user_id=[7, None, "NA", None])), model)


def test_the_example_is_a_request_that_needs_no_guess(served):
    assert sorted(post_json(served, served.input_example, params={"strict": True})["rank"]) == [
        1,
        2,
    ]


def test_refusals_reach_the_client(served):
    refusal = import_mlflow().MlflowException
    with pytest.raises(refusal, match="no rows"):
        post(served, HEADER)
    table = typed(HEADER + ROWS)
    with pytest.raises(refusal, match="'day'"):
        post_json(served, table.assign(day=table["day"].shift()), params={"strict": True})


def test_other_models_keep_mlflows_parser(served):
    from mlflow.pyfunc import scoring_server
    from mlflow.types.schema import ColSpec, Schema

    for schema in (None, Schema([ColSpec("double", "query")])):
        assert scoring_server.parse_csv_input(StringIO("query\n1.10"), schema)["query"][0] == 1.1
