import json
import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from prefelicit import NewUserSplit, PreferenceClassifier, make_routes, pairs_from_choices
from prefelicit.tracking import log_model, log_search, start_run
from prefelicit.tracking.packaging import write_mlflow_model
from prefelicit.tracking.store import import_mlflow, quiet_mlflow

# Answers requests as `mlflow models serve` does, with only the model's own copy of prefelicit,
# and without the packages that only training needs.
SERVER = """
import json, sys
folder, requests = sys.argv[1], json.load(sys.stdin)
absent = "filelock openpyxl rich"
import mlflow.pyfunc.scoring_server as server
sys.modules.update(dict.fromkeys(absent.split()))
model = server.load_model_with_mlflow_config(folder)
assert sys.modules["prefelicit"].__file__.startswith(folder)
schema = model.metadata.get_input_schema()
answers = [server.invocations(body, kind, model, schema).response for kind, body in requests]
print(json.dumps([json.loads(answer)["predictions"] for answer in answers]))
"""
RESPELLED = {"user": "User", "query": "QUERY"}


@pytest.fixture(scope="module")
def log():
    routes, _ = make_routes(n_users=6, n_queries=15, random_state=0)
    return routes.assign(user=routes["user"].str.replace("u", "0"))


@pytest.fixture(scope="module")
def pairs(log):
    return pairs_from_choices(log, user="user", option="option")


@pytest.fixture(scope="module")
def model(pairs):
    return PreferenceClassifier(user="user").fit(*pairs)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    with quiet_mlflow():
        write_mlflow_model(model, folder)
    return folder


@pytest.mark.filterwarnings("ignore:The model had to guess")
def test_the_served_model_answers_as_the_fitted_one(log, model, folder, tmp_path):
    options = log.iloc[[0, 45, 1, 46, 90, 91]].reset_index(drop=True)
    options.loc[4:, "user"] = "newcomer"
    options.loc[0, "cost"] = options.loc[1, "purpose"] = None
    lone = options.iloc[:1].drop(columns=["user", "query"])
    requests = [
        ("application/json", f'{{"dataframe_split": {options.to_json(orient="split")}}}'),
        ("text/csv", options.iloc[:4].to_csv(index=False)),
        ("application/json", f'{{"dataframe_records": {lone.to_json(orient="records")}}}'),
        ("application/json", (folder / "serving_input_example.json").read_text()),
        ("text/csv", options.iloc[:4].rename(columns=RESPELLED).to_csv(index=False)),
        ("text/csv", options.iloc[:4].assign(Avail=[0, 1, 1, 1]).to_csv(index=False)),
    ]
    result = subprocess.run(
        [sys.executable, "-c", SERVER, str(folder)],
        input=json.dumps(requests),
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert result.returncode == 0, result.stderr
    answers = map(pd.DataFrame, json.load(StringIO(result.stdout)))
    whole, csv, single, example, respelled, closed = answers
    expected = model.rank(options, query="query").sort_index()
    assert whole["utility"].tolist() == pytest.approx(expected["utility"].tolist())
    assert whole["probability"].tolist() == pytest.approx(expected["probability"].tolist())
    assert whole["rank"].tolist() == expected["rank"].tolist()
    assert csv["utility"].tolist() == pytest.approx(expected["utility"].tolist()[:4])
    assert respelled.equals(csv)
    assert closed["probability"][[0, 2]].tolist() == [0, 1]
    assert closed["rank"].isna().tolist() == [True, False, False, False]
    assert single.to_dict("list") == {"utility": pytest.approx(list(model.utility(lone)))}
    assert sorted(example["rank"]) == [1, 2]


def test_the_model_needs_no_prefelicit_or_pickle_and_shows_no_user(model, folder):
    for name in ("requirements.txt", "conda.yaml", "python_env.yaml"):
        assert "prefelicit" not in (folder / name).read_text()
    assert not [path for path in folder.rglob("*") if path.suffix in (".pkl", ".pyc")]
    example = json.loads((folder / "input_example.json").read_text())
    assert not set(model.users_) & {cell for row in example["data"] for cell in row}


def test_one_call_logs_into_the_active_run(log, model, store, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", list(sys.path))
    mlflow = import_mlflow()
    experiment = store.client.create_experiment(store.experiment, tmp_path.as_uri())
    with mlflow.start_run(experiment_id=experiment) as run:
        mlflow.log_param("basis", "mine")
        log_model(model)
    served = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model")
    np.testing.assert_allclose(served.predict(log)["utility"], model.utility(log))
    outputs = served.metadata.get_output_schema().input_names()
    assert outputs == list(served.predict(log)) == ["utility", "rank", "probability"]
    assert len(store.runs()) == 1
    with pytest.raises(mlflow.MlflowException, match=r"'cost'.*'free'"):
        served.predict(log.assign(cost="free"))


def test_a_model_joins_our_own_run_and_carries_its_metrics(model, store):
    with start_run() as run:
        run.log(metrics={"top_1": 0.5})
        uri = log_model(model, metrics={"mrr": 0.75})
    logged = store.client.get_logged_model(uri.removeprefix("models:/"))
    assert {each.key: each.value for each in logged.metrics} == {"top_1": 0.5, "mrr": 0.75}
    assert logged.params["user"] == "user"
    assert len(store.runs()) == len(store.client.get_metric_history(run.id, "top_1")) == 1


def test_a_search_logs_every_candidate_and_the_best_model(pairs, store):
    grid = {"C": list(np.logspace(-3, 3, 7))}
    search = GridSearchCV(
        PreferenceClassifier(basis="linear", user="user"), grid, cv=NewUserSplit(2)
    )
    uri = log_search(search.fit(*pairs))
    parent, children = store.family()
    scores = {float(run.data.params["C"]): run.data.metrics["mean_test_score"] for run in children}
    assert scores == dict(zip(grid["C"], search.cv_results_["mean_test_score"], strict=True))
    assert parent.data.metrics["mean_test_score"] == search.best_score_
    assert uri == f"models:/{parent.outputs.model_outputs[0].model_id}"


def test_what_cannot_be_served_is_refused_before_a_run_starts():
    with pytest.raises(ValueError, match="not a LogisticRegression"):
        log_model(LogisticRegression())
    with pytest.raises(ValueError, match="not fitted"):
        log_model(PreferenceClassifier())
