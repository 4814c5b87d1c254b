"""What each kind of stored model is asked. Add questions only with a new format's files."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import prefelicit as pe

# Gaps, new levels, new users and values beyond the training range are among them.
OPTIONS = pd.DataFrame(
    {
        "time": [0.1, 0.41, 1.7, None, 0.62, 0.35, 0.9, -0.2],
        "cost": [0.9, 0.55, 0.2, 0.3, 0.05, 0.7, 30.0, 0.45],
        "mode": ["bus", "rail", "boat", "007", None, "rail", "bus", "rail"],
        "line": ["L1", "L2", "L30", "L34", "new", "L7", "L19", "L8"],
        "zone": [7, 3, 19, 7, 50, 8, 6, 0],
        "wait": ["0:10", "1:30", "0:45", "3:00", "0:05", "1:01", "0:20", "0:59"],
        "rain": [0.1, 0.9, 0.5, 0.3, 0.0, 1.0, 0.7, 0.2],
        "purpose": ["work", "shop"] * 4,
        "user": ["u0", "u3", "007", "stranger", None, "u11", "3", "u3"],
        "name": [f"route {k}" for k in range(8)],
    }
).assign(x0=lambda table: table["time"], x1=lambda table: table["cost"])
CONTEXT = ["rain", "purpose", "zone", "user"]
FEATURES = OPTIONS.drop(columns=[*CONTEXT, "name"])
PAIRS = pd.concat(
    [
        FEATURES.add_suffix("_a"),
        FEATURES[::-1].reset_index(drop=True).add_suffix("_b"),
        OPTIONS[CONTEXT],
    ],
    axis=1,
)
NUMBERS = PAIRS[["time_a", "time_b", "cost_a", "cost_b"]].fillna(0.5)
GAMES = pd.DataFrame({"a": [0, 1, 7, 99], "b": [1, 2, 3, 0], "home": [1, 0, -1, 1]})
CELLS = pd.DataFrame({"expert": [0, 1, 9, 2, 3], "project": [0, 5, 3, 99, 98]})


def answers_of(model):
    """Return all that `model` says, as plain values. It may learn or forget on the way."""
    return plain(_ask(model))


def plain(value):
    if isinstance(value, pd.Series):
        value = value.to_frame("value")
    if isinstance(value, pd.DataFrame):
        value = {"index": value.index.tolist(), **{k: v.tolist() for k, v in value.items()}}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "get_params") or hasattr(value, "split"):
        return value if isinstance(value, str) else type(value).__name__
    return None if pd.isna(value) else value


def _ask(model):
    if isinstance(model, dict):
        return {repr(key): _ask(item) for key, item in model.items()}
    if isinstance(model, list | tuple):
        return {type(model).__name__: [_ask(item) for item in model]}
    if isinstance(model, pe.Elicitor):
        return _elicitor(model)
    if isinstance(model, pe.NewUserSplit | pe.KnownUserSplit):
        return [type(model).__name__, model.n_splits, model.user, model.random_state]
    if isinstance(model, GridSearchCV):
        return _search(model)
    if isinstance(model, Pipeline):
        return [model.predict_proba(NUMBERS), _ask(model[0])]
    if not hasattr(model, "get_params"):
        return model
    answers = {"type": model, "settings": model.get_params(deep=False)}
    if not any(name.endswith("_") for name in vars(model)):
        return answers
    answers |= _attributes(model, "n_features_in_ feature_names_in_ notes")
    if isinstance(model, pe.PreferenceClassifier):
        return answers | _preferences(model)
    if isinstance(model, pe.PairedComparisonModel):
        return answers | _ratings(model)
    if isinstance(model, pe.ExpertPanelModel):
        return answers | _panel(model)
    X = NUMBERS if isinstance(model, pe.PairDifference) else OPTIONS[["time", "cost"]].fillna(0)
    return answers | {"transform": model.transform(X), "names": model.get_feature_names_out()}


def _attributes(model, names):
    return {name: getattr(model, name) for name in names.split() if hasattr(model, name)}


def _preferences(model):
    answers = _attributes(
        model, "classes_ features_ context_ categories_ users_ coef_ log_likelihood_"
    )
    first = model.features_[0]
    answers |= {
        "utility": model.utility(OPTIONS),
        "rank": model.rank(OPTIONS, query="purpose")["rank"],
        "predict": model.predict(PAIRS),
        "predict_proba": model.predict_proba(PAIRS),
        "decision_function": model.decision_function(PAIRS),
        "utility_curve": model.utility_curve(first, values=[0.2, 0.5, 0.8]),
    }
    if model.classifier != "logistic":
        return answers
    answers |= {
        "terms": model.terms(),
        "slopes": model.slopes(),
        "trade_offs": model.trade_offs(first),
    }
    if model.user is not None and np.inf != model.C:
        answers["tastes"] = model.tastes()
        grades = model.classes_[[0, -1, -1, 0]]
        model.update(PAIRS[:4].assign(user=["u3", "stranger", "u3", "3"]), grades)
        answers["after_update"] = [model.utility(OPTIONS), model.predict_proba(PAIRS)]
    return answers


def _search(search):
    return {
        "best": _ask(search.best_estimator_),
        "candidates": [_ask(each) for each in search.cv_results_["params"]],
        "scores": search.cv_results_["mean_test_score"],
        "score": search.score(NUMBERS, np.arange(8) % 3 == 0),
        "cv": _ask(search.cv),
    }


def _ratings(model):
    games = GAMES.iloc[:, : model.n_features_in_]
    names = "items_ strengths_ groups_ thresholds_ coef_ classes_ n_options_ options_reason_"
    return _attributes(model, f"{names} prior_width_ log_likelihood_ n_iter_") | {
        "leaderboard": model.leaderboard().sort_index(),
        "coef_table": model.coef_table(),
        "predict_proba": model.predict_proba(games),
    }


def _panel(model):
    names = "scale_ p_ q_ n_iter_ log_probability_ is_exact_ p_candidates_ q_candidates_"
    answers = _attributes(model, names) | {
        "projects": model.projects(),
        "authors": model.authors(),
        "experts": model.experts(),
        "predict": model.predict(CELLS.assign(author=[0, 0, 3, 4, 77])),
    }
    if len(model.authors()):
        answers["correlation"] = model.author_expert_correlation()
    return answers


def _elicitor(elicitor):
    answers = {
        "features_": elicitor.features_,
        "answers": elicitor.answers,
        "pairs_left": elicitor.pairs_left,
        "ask": elicitor.ask(),
        "utility": elicitor.utility(),
        "se": elicitor.ranking()[["se", "rank"]],
        "best": elicitor.best()[0],
        "others": elicitor.utility(OPTIONS if elicitor.features_ else ["x", "0", "new"]),
    }
    if len(elicitor.answers):
        answers["undo"] = elicitor.undo()
        answers["after_undo"] = elicitor.utility()
    return answers
