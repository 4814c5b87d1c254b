"""The state of a fitted `ExpertPanelModel`. Levels and spreads are in steps of its scale."""

from typing import Any

from prefelicit.files.models.state import State
from prefelicit.panel import ExpertPanelModel
from prefelicit.panel.estimates import (
    ConstantsPredictor,
    Estimates,
    Fit,
    MarkPredictor,
    MirroredPredictor,
    SmoothPredictor,
)
from prefelicit.panel.groups import Subjuries
from prefelicit.panel.reversals import Reversals
from prefelicit.panel.scale import Scale
from prefelicit.panel.table import Ids


def write(model: ExpertPanelModel) -> State | None:
    if not hasattr(model, "n_iter_"):
        return None
    fit, estimates, scale = model._fit, model._fit.estimates, model._scale
    groups, reversals = model._groups, model._reversals
    return State(
        scale=State(low=scale.low, high=scale.high, step=scale.step),
        projects=State(
            **_write_ids(model._ids["project"]),
            levels=estimates.projects,
            n_scores=model._n_scores["project"],
            mean_scores=model._mean_scores,
            authors=model._author_of,
        ),
        authors=State(**_write_ids(model._ids["author"]), levels=estimates.authors),
        experts=State(
            **_write_ids(model._ids["expert"]),
            log_spreads=estimates.log_spreads,
            offsets=estimates.offsets,
            n_scores=model._n_scores["expert"],
        ),
        predictors=[_write_predictor(each) for each in fit.predictors],
        weights=fit.weights,
        p=fit.p,
        q=fit.q,
        iterations=fit.n_iter,
        converged=fit.converged,
        joint_maximum=_write_maximum(model) if model._is_map else None,
        **({} if groups is None else {"groups": State(**vars(groups))}),
        **({} if reversals is None else {"reversals": State(**vars(reversals))}),
    )


def read(model: ExpertPanelModel, state: State) -> None:
    projects, authors, experts = (state.part(name) for name in ("projects", "authors", "experts"))
    roles = {"expert": experts, "project": projects, "author": authors}
    model._ids = {
        role: Ids(role, part.many("ids", str), part.one("numeric_ids", bool))
        for role, part in roles.items()
    }
    n_experts, n_projects, n_authors = map(len, model._ids.values())
    stored = state.part("scale")
    model._scale = scale = Scale(
        stored.number("low"), stored.number("high"), stored.positive("step")
    )
    # A project without an author has an unnamed one of its own.
    model._author_of = projects.indices("authors", n_authors + n_projects, n_projects)
    model._mean_scores = projects.floats("mean_scores", n_projects)
    model._n_scores = {
        "project": projects.array("n_scores", "iu", n_projects),
        "expert": experts.array("n_scores", "iu", n_experts),
    }
    predictors = [
        _read_predictor(each, n_projects + n_authors + 1, n_experts + 1, scale.top)
        for each in state.parts("predictors", at_least=1)
    ]
    model._fit = fit = Fit(
        Estimates(
            projects=projects.floats("levels", 2, n_projects),
            authors=authors.floats("levels", 2, n_authors),
            log_spreads=experts.floats("log_spreads", 2, n_experts),
            offsets=experts.floats("offsets", 2, n_experts),
        ),
        predictors,
        weights=state.floats("weights", len(predictors)),
        p=state.number("p"),
        q=state.number("q"),
        n_iter=state.one("iterations", int),
        converged=state.one("converged", bool),
    )
    model.scale_, model.n_iter_ = (scale.low, scale.high, scale.step), fit.n_iter
    model.p_, model.q_ = fit.p * scale.step, fit.q * scale.step
    model._groups = None
    if "groups" in state.fields:
        groups = state.part("groups")
        model._groups = Subjuries(
            groups.indices("projects", n_projects, n_projects),
            groups.indices("experts", n_projects, n_experts),
        )
    model._reversals = None
    if "reversals" in state.fields:
        found = state.part("reversals")
        model._reversals = Reversals(
            found.floats("reliability", n_experts), found.array("is_reversed", "b", n_experts)
        )
    model._is_map = state.has("joint_maximum")
    if model._is_map:
        _read_maximum(model, state.part("joint_maximum"))


def _write_ids(ids: Ids) -> dict[str, Any]:
    return {"ids": ids.texts, "numeric_ids": ids.are_numbers}


def _write_maximum(model: ExpertPanelModel) -> State:
    return State(
        log_probability=model.log_probability_,
        exact=model.is_exact_,
        p_candidates=model.p_candidates_,
        q_candidates=model.q_candidates_,
    )


def _read_maximum(model: ExpertPanelModel, state: State) -> None:
    model.log_probability_ = state.number("log_probability")
    model.is_exact_ = state.one("exact", bool)
    model.p_candidates_ = state.floats("p_candidates", None)
    model.q_candidates_ = state.floats("q_candidates", None)


def _write_predictor(
    predictor: MarkPredictor | SmoothPredictor | ConstantsPredictor | MirroredPredictor,
) -> State:
    if isinstance(predictor, MirroredPredictor):
        others = _write_predictor(predictor.others)
        return State(kind="mirrored", others=others, mirrored=predictor.mirrored)
    if isinstance(predictor, MarkPredictor):
        return State(kind="marks", levels=predictor.levels, spreads=predictor.spreads)
    if isinstance(predictor, SmoothPredictor):
        return State(
            kind="continuous",
            levels=predictor.levels,
            experts=predictor.experts,
            gains=predictor.gains,
            middle=predictor.middle,
        )
    return State(
        kind="constants",
        others=_write_predictor(predictor.others),
        positions=predictor.position,
        constants=predictor.constants,
    )


def _read_predictor(state: State, n_levels: int, n_experts: int, top: int) -> Any:
    """The counts include the entries for a new project and a new expert."""
    kind = state.choice("kind", ["marks", "continuous", "constants", "mirrored"])
    if kind == "mirrored":
        plain = _read_predictor(state.part("others"), n_levels, n_experts, top)
        return MirroredPredictor(plain, state.array("mirrored", "b", n_experts), top)
    if kind == "marks":
        levels = state.floats("levels", n_levels, top + 1)
        return MarkPredictor(levels, state.floats("spreads", n_experts))
    if kind == "continuous":
        return SmoothPredictor(
            levels=state.floats("levels", 2, n_levels),
            experts=state.floats("experts", 2, n_experts),
            gains=state.floats("gains", n_experts),
            middle=state.number("middle"),
            top=top,
        )
    positions = state.indices("positions", n_experts, n_experts, lowest=-1)
    others = _read_predictor(state.part("others"), n_levels, positions.max() + 2, top)
    return ConstantsPredictor(others, positions, state.array("constants", "f", n_experts))
