"""The state of an `Elicitor`."""

import numpy as np

from prefelicit.elicitation.elicitor import Elicitor
from prefelicit.elicitation.functions import Functions
from prefelicit.elicitation.grades import MAX_GRADE
from prefelicit.elicitation.options import Catalogue, _spellings
from prefelicit.elicitation.posterior import WeightPosterior
from prefelicit.elicitation.priors import Hypotheses
from prefelicit.elicitation.start import Start
from prefelicit.elicitation.terms import Term
from prefelicit.files.models.columns import read_variable, write_variable
from prefelicit.files.models.preferences import read_utility, write_utility
from prefelicit.files.models.state import State, restored
from prefelicit.preference.model import UtilityModel


def write(elicitor: Elicitor) -> State:
    # The posterior is stored, so that a change in how it is approximated changes no ranking.
    posterior, _ = elicitor._posterior()
    return State(
        array_columns=elicitor._array_columns,
        start=_write_start(elicitor._start),
        options=_write_catalogue(elicitor._catalogue),
        encoded=elicitor._encoded,
        starting_parts=elicitor._parts,
        functions=_write_functions(elicitor._functions),
        prior=_write_prior(elicitor._prior),
        seed=elicitor._seed,
        answers=[State(a=a, b=b, grade=grade) for a, b, grade in elicitor._told],
        posterior=State(
            mean=posterior.mean,
            covariance=posterior.covariance,
            shares=posterior.shares,
            converged=posterior.converged,
        ),
    )


def read(state: State) -> Elicitor:
    start, catalogue = _read_start(state.part("start")), _read_catalogue(state.part("options"))
    count, n_parts = len(catalogue.labels), 1 if start.mixing is None else len(start.mixing)
    grades = [None, *range(-MAX_GRADE, MAX_GRADE + 1)]
    elicitor = restored(
        Elicitor,
        features_=list(dict.fromkeys(v.column for v in start.variables if not v.is_context)),
        _array_columns=state.many("array_columns", str),
        _start=start,
        _catalogue=catalogue,
        _encoded=state.floats("encoded", len(start.variables), count),
        _parts=state.floats("starting_parts", n_parts, count),
        _functions=_read_functions(state.part("functions"), len(start.variables)),
        _prior=_read_prior(state.part("prior")),
        _seed=state.index("seed", 2**31),
        _told=[
            (each.index("a", count), each.index("b", count), each.choice("grade", grades))
            for each in state.parts("answers")
        ],
        _fitted=None,
    )
    if state.has("posterior"):
        answered = [
            option for *pair, grade in elicitor._told if grade is not None for option in pair
        ]
        met = np.unique(catalogue.items[answered])
        size = n_parts - 1 + len(elicitor._functions.kinds) + len(met)
        stored = state.part("posterior")
        posterior = WeightPosterior(
            mean=stored.floats("mean", size),
            covariance=stored.floats("covariance", size, size),
            shares=stored.floats("shares", len(elicitor._prior.noises)),
            converged=stored.one("converged", bool),
        )
        elicitor._fitted = posterior, met
    return elicitor


def _write_start(start: Start) -> State:
    return State(
        variables=[write_variable(each) for each in start.variables],
        utility=None if start.model is None else write_utility(start.model),
        mixing=start.mixing,
        ratings=start.ratings,
    )


def _read_start(state: State) -> Start:
    start = Start([read_variable(each) for each in state.parts("variables")])
    if state.has("utility"):
        start.model = read_utility(state.part("utility"), start.variables, n_users=0)
    if isinstance(start.model, UtilityModel):
        size = 1 + len(start.model.directions)
        start.mixing = state.floats("mixing", size, size)
    else:
        state.require(not state.has("mixing"), "mixing", "null")
    if state.has("ratings"):
        start.ratings = state.one("ratings", dict)
    return start


def _write_catalogue(catalogue: Catalogue) -> State:
    return State(
        labels=catalogue.labels,
        named_by_index=catalogue.by_index,
        name_columns=catalogue.name_columns,
        item_hashes=catalogue.keys,
        items=catalogue.items,
    )


def _read_catalogue(state: State) -> Catalogue:
    labels, hashes = state.one("labels", list), state.array("item_hashes", "iu", None)
    state.require(len(labels) >= 2, "labels", "at least two")
    texts = _spellings(labels)
    positions = np.argsort(texts, kind="stable")
    return Catalogue(
        labels=labels,
        texts=texts[positions],
        positions=positions,
        by_index=state.one("named_by_index", bool),
        name_columns=state.many("name_columns", str),
        keys=hashes,
        items=state.indices("items", len(hashes), len(labels)),
    )


def _write_functions(functions: Functions) -> State:
    curves = zip(functions.curved, functions.quantiles, strict=True)
    return State(
        numbers=functions.numbers,
        level_variables=functions.levels[0],
        level_codes=functions.levels[1],
        curves=[State(variable=index, quantiles=knots) for index, knots in curves],
        products=functions.crossed,
        bend_moments=functions.moments,
        centres=functions.centres,
        scales=functions.scales,
    )


def _read_functions(state: State, n_variables: int) -> Functions:
    numbers, curves = state.indices("numbers", n_variables, None), state.parts("curves")
    owners = state.indices("level_variables", n_variables, None)
    products = state.indices("products", len(curves) + len(owners), 2, None)
    moments = np.empty((2, 0))
    if "bend_moments" in state.fields:
        moments = state.floats("bend_moments", 2, None)
    fits = moments.shape[1] in (0, len(curves)) and bool((moments[1] > 0).all())
    state.require(fits, "bend_moments", "a mean and a positive spread for each curve")
    functions = Functions(
        numbers=numbers,
        levels=np.array([owners, state.array("level_codes", "iu", len(owners))]),
        curved=np.array([each.index("variable", n_variables) for each in curves], dtype=int),
        quantiles=[each.floats("quantiles", 2, None) for each in curves],
        crossed=products,
        moments=moments,
        centres=state.floats("centres", None),
        scales=state.floats("scales", None),
    )
    for name, values in ("centres", functions.centres), ("scales", functions.scales):
        state.require(len(values) == len(functions.kinds), name, "one number for each function")
    return functions


def _write_prior(prior: Hypotheses) -> State:
    variances = State(**{term.name.lower(): prior.variances[:, term] for term in Term})
    return State(variances=variances, noises=prior.noises, log_odds=prior.log_odds, unit=prior.unit)


def _read_prior(state: State) -> Hypotheses:
    noises = state.floats("noises", None)
    variances, stored = np.zeros((len(noises), len(Term))), state.part("variances")
    for term in Term:
        if term <= Term.OWN or term.name.lower() in stored.fields:  # format 1 has no bends
            variances[:, term] = stored.floats(term.name.lower(), len(noises))
    return Hypotheses(
        variances, noises, state.floats("log_odds", len(noises)), state.positive("unit")
    )
