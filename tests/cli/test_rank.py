import io

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

from prefelicit import PreferenceClassifier, load, make_routes, pairs_from_choices, save
from prefelicit.cli.main import main


@pytest.fixture(scope="module")
def log():
    routes, _ = make_routes(n_users=6, n_queries=20, random_state=0)
    return routes.assign(user=routes["user"].str.replace("u", "0"))


@pytest.fixture(scope="module")
def model_path(log, tmp_path_factory):
    path = tmp_path_factory.mktemp("rank") / "model.skops"
    pairs = pairs_from_choices(log, user="user", option="option")
    save(PreferenceClassifier(basis="linear", user="user").fit(*pairs), path)
    return path


@pytest.fixture
def options(log):
    return log.iloc[[0, 60, 1, 61]].reset_index(drop=True).assign(route=["3.10", "3.1", "7", "8"])


def rank(model_path, options, *flags):
    result = CliRunner().invoke(
        main,
        ["rank", str(model_path), "-", *flags],
        input=options.to_csv(index=False),
        catch_exceptions=False,
    )
    if result.exit_code:
        return None, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype={"route": str}), result.stderr


@pytest.mark.parametrize(
    ("headers", "flags"),
    [({}, []), (str.upper, []), ({"user": "who"}, ["--user", "who"])],
)
def test_the_command_ranks_as_python_does(model_path, options, headers, flags):
    ranked, messages = rank(model_path, options.rename(columns=headers), "--query", "query", *flags)
    expected = load(model_path).rank(options, query="query")
    assert ranked["utility"].tolist() == pytest.approx(expected["utility"].tolist())
    assert ranked["probability"].tolist() == pytest.approx(expected["probability"].tolist())
    assert ranked["rank"].tolist() == expected["rank"].tolist()
    assert messages == ""


def test_parts_add_up_to_the_lead_over_the_row_that_they_name(model_path, options):
    ranked, _ = rank(model_path, options, "--query", "query", "--explain")
    assert ranked["against_row"].tolist() == [4, 5, 2, 3]  # the header is row 1
    leads = ranked["utility"] - ranked["utility"].to_numpy()[[2, 3, 0, 1]]
    assert ranked.filter(like="_part").sum(axis=1).tolist() == pytest.approx(leads.tolist())
    assert list(rank(model_path, ranked, "--explain")[0]) == list(ranked)


def test_unused_columns_come_back_as_typed_and_old_ranks_give_way(model_path, options):
    ranked, _ = rank(model_path, options.assign(rank=99))
    assert sorted(ranked["route"]) == ["3.1", "3.10", "7", "8"]
    assert sorted(ranked["rank"]) == [1, 2, 3, 4]


def test_new_users_are_mentioned(model_path, options):
    assert "(1): 1" in rank(model_path, options.assign(user="1"))[1]
    assert "no column 'user'" in rank(model_path, options.drop(columns="user"))[1]


def test_a_query_of_one_option_is_mentioned(model_path, options):
    flags = "--query", "trip"
    assert (
        "(1): t11"
        in rank(model_path, options.assign(trip=["t1"] * 3 + ["t11"], user="1"), *flags)[1]
    )
    assert "one option" not in rank(model_path, options.assign(trip="t1", user="1"), *flags)[1]


def test_mistakes_name_their_cause(model_path, options, tmp_path):
    assert "no column 'cost'" in rank(model_path, options.drop(columns="cost"))[1]
    assert "row 3" in rank(model_path, options.assign(cost=[1, "inf", 2, 3]))[1]
    save(LogisticRegression(), tmp_path / "other.skops")
    assert "holds a LogisticRegression" in rank(tmp_path / "other.skops", options)[1]


@pytest.fixture(scope="module")
def context_model_path(log, tmp_path_factory):
    path = tmp_path_factory.mktemp("rank") / "context.skops"
    pairs = pairs_from_choices(log.drop(columns="user"), option="option")
    save(PreferenceClassifier().fit(*pairs), path)
    return path


def test_levels_match_in_any_case_and_new_ones_are_mentioned(context_model_path, options):
    shouted = options.assign(purpose=options["purpose"].str.upper())
    ranked, messages = rank(context_model_path, shouted, "--query", "query")
    assert ranked["utility"].equals(rank(context_model_path, options)[0]["utility"])
    assert messages == ""
    _, messages = rank(context_model_path, options.assign(weather="snow"))
    assert "New levels of 'weather' count as its average (1): snow" in messages


@pytest.mark.filterwarnings("default:The model had to guess")
def test_absent_context_is_named_and_may_be_left_empty(context_model_path, options):
    _, message = rank(context_model_path, options.drop(columns="purpose"))
    assert "needs the context 'purpose'" in message
    ranked, _ = rank(context_model_path, options.assign(purpose=None))
    assert ranked["utility"].notna().all()


def test_an_option_without_its_query_is_refused(model_path, options):
    _, message = rank(model_path, options.assign(query=["x", "x", None, "y"]), "--query", "query")
    assert "'query' is blank in row 4" in message


@pytest.mark.parametrize("query", [[], ["--query", "query"]])
@pytest.mark.parametrize(("header", "flags"), [("Avail", []), ("open", ["--available", "open"])])
def test_an_option_that_is_not_offered_takes_no_part(model_path, log, header, flags, query):
    options = log.iloc[:12].assign(query=[1] * 5 + [2] * 3 + [3] * 2 + [4] * 2)
    offered = pd.Series([0, 1, 1, 0, 1, 1, 0, 1, 0, 1, 0, 0]) == 1
    flagged = options.assign(**{header: offered.map({True: "yes", False: "no"})})
    ranked, _ = rank(model_path, flagged, "--explain", *flags, *query)
    expected, _ = rank(model_path, options[offered], "--explain", *query)
    for name in ("rank", "probability", "cost_part"):
        assert ranked.loc[offered, name].tolist() == pytest.approx(expected[name].tolist())
    assert (ranked.loc[~offered, "probability"] == 0).all()
    assert ranked.loc[~offered, ["rank", "against_row"]].isna().all(axis=None)


def test_a_feature_called_avail_stays_a_feature(log, tmp_path):
    log = log.assign(avail=log.index % 2)
    pairs = pairs_from_choices(log, user="user", option="option", available=False)
    save(PreferenceClassifier(basis="linear", user="user").fit(*pairs), tmp_path / "model.skops")
    ranked, _ = rank(tmp_path / "model.skops", log.iloc[:3])
    assert sorted(ranked["rank"]) == [1, 2, 3]
