"""The state of a fitted `PairedComparisonModel`.

It keeps its comparisons or rankings, since standard errors are worked out only when asked for.
"""

from dataclasses import fields

import numpy as np

from prefelicit.core.links import LINKS
from prefelicit.files.models.columns import read_columns, write_columns
from prefelicit.files.models.state import State
from prefelicit.rating import PairedComparisonModel
from prefelicit.rating.reliability import Judges
from prefelicit.tables.rankings import Rankings, check_size
from prefelicit.tables.tally import Tally


def write(model: PairedComparisonModel) -> State | None:
    if not hasattr(model, "strengths_"):
        return None
    data, posterior = model._data, model._posterior
    return State(
        columns=write_columns(model),
        link=model._link,
        items=model.items_,
        groups=model.groups_,
        strengths=model.strengths_,
        side_effects=model.coef_,
        advantage=model.advantage_ if len(posterior.effects) > len(model.coef_) else None,
        grades=model.classes_,
        thresholds=model.thresholds_,
        grades_reason=model.options_reason_,
        prior_width=model.prior_width_,
        prior_trend=posterior.trend,
        prior_precision=posterior.precision,
        extra_variance=posterior.extra_variance,
        variance_inflation=posterior.inflation,
        predicts_plainly=model._predicts_plainly,
        log_likelihood=model.log_likelihood_,
        iterations=model.n_iter_,
        reliabilities=None if model._judges is None else State(**vars(model._judges)),
        comparisons=_write_tally(data) if isinstance(data, Tally) else None,
        **({"rankings": _write_rankings(data)} if isinstance(data, Rankings) else {}),
    )


def read(model: PairedComparisonModel, state: State) -> None:
    model.items_ = state.array("items", "iuUO", None)
    model.coef_ = state.floats("side_effects", None)
    count, n_sides = len(model.items_), len(model.coef_)
    read_columns(model, state.part("columns"), 2 + n_sides)
    has_advantage = state.fields.get("advantage") is not None
    model.advantage_ = state.number("advantage") if has_advantage else 0.0
    n_sides += has_advantage
    if state.has("comparisons"):
        model._data = _read_tally(state.part("comparisons"), model.items_, n_sides)
        n_options, model._link = model._data.n_options, state.choice("link", LINKS)
    else:
        model._data = _read_rankings(state.part("rankings"), model.items_, n_sides)
        n_options, model._link = 2, state.choice("link", ["logit"])
    model.groups_ = state.indices("groups", count + 1, count, lowest=1)
    model.strengths_ = state.floats("strengths", count)
    model.n_options_, model.options_reason_ = n_options, state.one("grades_reason", str)
    model.classes_ = state.array("grades", "biuf", n_options)
    model.thresholds_ = state.floats("thresholds", n_options - 1)
    model.prior_width_ = state.positive("prior_width")
    trend = state.floats("prior_trend", count, None)
    precision = state.floats("prior_precision", count + n_sides + trend.shape[1])
    has_judges = state.fields.get("reliabilities") is not None
    model._judges = (
        _read_judges(state.part("reliabilities"), model.n_judges_) if has_judges else None
    )
    inflation = state.positive("variance_inflation") if has_judges else 1.0
    model._keep_posterior(trend, precision, state.floats("extra_variance", count), inflation)
    is_stated = "predicts_plainly" in state.fields
    model._predicts_plainly = state.one("predicts_plainly", bool) if is_stated else True
    model.log_likelihood_ = state.number("log_likelihood")
    model.n_iter_ = state.one("iterations", int)


def _read_judges(state: State, count: int) -> Judges:
    figures = {field.name: state.array(field.name, "f", count) for field in fields(Judges)[1:]}
    state.require(count and (figures["weight"] > 0).all(), "weight", "positive")
    return Judges(state.array("ids", "UO", count), **figures)


def _write_tally(tally: Tally) -> State:
    return State(
        winners=tally.first,
        losers=tally.second,
        levels=tally.levels,
        weights=tally.weights,
        sides=tally.sides,
        judges=tally.judges,
        level_grades=tally.sizes,
        zero_one=tally.zero_one,
    )


def _read_tally(state: State, items: np.ndarray, n_sides: int) -> Tally:
    winners, sizes = state.indices("winners", len(items), None), state.floats("level_grades", None)
    count = len(winners)
    state.require(count and (winners[:-1] <= winners[1:]).all(), "winners", "sorted, and not empty")
    return Tally(
        items=items,
        first=winners,
        second=state.indices("losers", len(items), count),
        levels=state.indices("levels", len(sizes) + 1, count),
        weights=state.floats("weights", count),
        sides=state.floats("sides", count, n_sides),
        judges=state.indices("judges", 2**31, count) if state.has("judges") else None,
        as_a=None,
        sizes=sizes,
        zero_one=state.one("zero_one", bool),
    )


def _write_rankings(rankings: Rankings) -> State:
    return State(
        lengths=rankings.lengths,
        entrants=rankings.entrants,
        beaten=rankings.below,
        weights=rankings.weights,
        sides=rankings.sides,
        judges=rankings.judges,
    )


def _read_rankings(state: State, items: np.ndarray, n_sides: int) -> Rankings:
    entrants = state.indices("entrants", len(items), None)
    count = len(entrants)
    lengths = state.indices("lengths", count + 1, None, lowest=2)
    state.require(0 < lengths.sum() == count, "lengths", "the number of entrants in all")
    rankings = Rankings(
        items=items,
        entrants=entrants,
        below=state.indices("beaten", count, count),
        lengths=lengths,
        weights=state.floats("weights", len(lengths)),
        sides=state.floats("sides", count, n_sides),
        judges=state.indices("judges", 2**31, len(lengths)) if state.has("judges") else None,
    )
    check_size(rankings)
    return rankings
