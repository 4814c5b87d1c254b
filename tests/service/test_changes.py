"""Retraining keeps a change of taste that the service had followed."""

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier, load, save
from prefelicit.service.answers import Answer
from prefelicit.service.retraining import read_store
from prefelicit.tables.log_columns import LogColumns
from prefelicit.tables.logs import read_log
from tests.service.travellers import CONTEXT, log, options

FAST_OR_CHEAP = pd.DataFrame({"time": [30, 45], "cost": [7, 3], "walk": 5, "wait": 4, "changes": 0})


def takes_least(store, user, feature, seeds):
    for seed in seeds:
        offered = options(seed)
        chosen = int(np.argmin([each[feature] for each in offered]))
        store.add(Answer(f"{user}/{seed}", user, offered, CONTEXT, chosen=chosen))


@pytest.mark.parametrize("with_log", [True, False])
def test_a_refit_keeps_a_change_of_taste(open_store, tmp_path, with_log):
    store = open_store(tmp_path / "answers.db")
    takes_least(store, "ann", "cost", range(60))
    takes_least(store, "steady", "cost", range(30))
    takes_least(store, "hasty", "time", range(30))
    takes_least(store, "ann", "time", range(60, 80))
    takes_least(store, "bo", "cost", range(20))
    takes_least(store, "bo", "time", range(20, 40))
    named = LogColumns(user="user", option="option") if with_log else LogColumns()
    earlier = read_log(log().head(480), named, print) if with_log else None
    stored = read_store(store, earlier, named, print)
    data = stored.log.comparisons
    model = PreferenceClassifier("linear", user="user").fit(data.options, data.y)

    def lead_of_the_fast(model):
        return {
            user: -np.diff(model.utility(FAST_OR_CHEAP.assign(user=user, **CONTEXT)))[0]
            for user in model.users_
        }

    averaged = lead_of_the_fast(model)
    stored.mark(model)
    save(model, tmp_path / "model.skops")
    followed = lead_of_the_fast(load(tmp_path / "model.skops"))
    assert averaged.pop("ann") < 0 < 1 < followed.pop("ann")
    assert followed.pop("bo") > averaged.pop("bo") + 1
    assert followed == pytest.approx(averaged)
