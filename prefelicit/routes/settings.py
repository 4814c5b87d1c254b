"""One person's tastes as OpenTripPlanner's request preferences.

OpenTripPlanner minimises a cost in seconds of riding:

    riding + walk reluctance × walking + wait reluctance × waiting
           + board cost × boardings + transfer cost × changes.

So each setting is a ratio of two slopes of the person's utility, with that of riding below.
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from prefelicit.preference import PreferenceClassifier
from prefelicit.routes.traveller import for_traveller
from prefelicit.tables.encoding import Variable
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.headers import match_headers

_ROLES = ("time", "walk", "wait", "changes")
# The schema asks for positive numbers. The upper bounds are ours: a ratio beyond them comes from
# a slope near 0, and makes the search slow and its detours absurd.
_RELUCTANCES = 0.1, 10.0
_CHANGE_SECONDS = 2, 3_600
_DEFAULT_BOARD_COST = 600
_LEAST_SHARE_OF_TIME = 0.1
_IN_PLAN_CONNECTION = {
    "walkReluctance": ("street", "walk", "reluctance"),
    "waitReluctance": ("transit", "board", "waitReluctance"),
    "walkBoardCost": ("street", "walk", "boardCost"),
    "transferPenalty": ("transit", "transfer", "cost"),
}


def otp_preferences(
    model: PreferenceClassifier,
    user: Any = None,
    context: Mapping[str, Any] | None = None,
    *,
    api: Literal["planConnection", "plan"] = "planConnection",
    door_to_door: bool = True,
    features: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return the settings under which OpenTripPlanner weighs routes as `user` does.

    A new user, or None, gets the population's. A setting whose feature the model lacks is left
    out, so the router keeps its default.

    Parameters
    ----------
    context : the values of the model's context. One that is left out counts as its average.
    api : "planConnection" gives that query's `preferences`. "plan" gives the flat arguments of
        that query, which are also REST's.
    door_to_door : whether the model's time includes walking and waiting, as in `read_routes`.
        False says that it is the time in vehicles.
    features : the model's own names for "time", "walk", "wait" (minutes) and "changes".
    """
    if api not in ("planConnection", "plan"):
        raise InputError(Setting("api"), f" takes planConnection or plan, not {api!r}.")
    variables = _find_features(model, features or {})
    own = _dislikes(model, variables, user, context)
    usual = own if user is None else _dislikes(model, variables, None, context)
    if max(usual["time"], own["time"]) <= 0:
        raise InputError("The model does not dislike time, which is the router's unit of cost.")
    # For one who hardly minds time, the ratios would be noise divided by noise.
    riding = max(own["time"], _LEAST_SHARE_OF_TIME * usual["time"])

    settings: dict[str, float] = {}
    for role in ("walk", "wait"):
        if role in own:
            # A minute more of it is also a minute more from door to door.
            ratio = own[role] / riding + door_to_door
            settings[f"{role}Reluctance"] = round(float(np.clip(ratio, *_RELUCTANCES)), 2)
    if "changes" in own:
        # A change is also a boarding, so the two costs must add up to it.
        seconds = round(float(np.clip(60 * own["changes"] / riding, *_CHANGE_SECONDS)))
        settings["walkBoardCost"] = min(_DEFAULT_BOARD_COST, seconds - 1)
        settings["transferPenalty"] = seconds - settings["walkBoardCost"]
    return settings if api == "plan" else _nested(settings)


def _find_features(model: PreferenceClassifier, names: Mapping[str, str]) -> dict[str, Variable]:
    if unknown := [role for role in names if role not in _ROLES]:
        raise InputError(Setting("features"), f" takes {', '.join(_ROLES)}, not {unknown[0]!r}.")
    numbers = {name: each for name, each in _numbers(model).items() if not each.is_context}
    wanted = {role: names.get(role, role) for role in _ROLES}
    found = match_headers(list(numbers), wanted.values())
    for role in ("time", *names):
        if wanted[role] not in found:
            raise InputError(
                f"The model has no numeric feature {wanted[role]!r}. Name its {role} in ",
                Setting("features"),
                f", among {', '.join(numbers)}.",
                column=wanted[role],
            )
    return {role: numbers[found[name]] for role, name in wanted.items() if name in found}


def _numbers(model: PreferenceClassifier) -> dict[str, Variable]:
    variables = model.reader_.variables
    return {each.column: each for each in variables if each.levels is None and not each.marks_gaps}


def _dislikes(
    model: PreferenceClassifier,
    variables: dict[str, Variable],
    user: Any,
    context: Mapping[str, Any] | None,
) -> dict[str, float]:
    """Return the utility that one more unit of each feature takes from the average route."""
    count = 2 * len(variables)
    columns = {name: np.full(count, np.nan) for name in model.features_}
    for name, each in _numbers(model).items():
        columns[name] = np.full(count, each.low + each.mean * each.span)
    # The step of `slopes`: halfway from the mean to the nearer end of the training range.
    reaches = [min(each.mean, 1 - each.mean) / 2 * each.span for each in variables.values()]
    for place, (each, reach) in enumerate(zip(variables.values(), reaches, strict=True)):
        columns[each.column][2 * place : 2 * place + 2] += -reach, reach
    options = for_traveller(pd.DataFrame(columns), model, user, context)
    less, more = model.utility(options, guesses="average").reshape(-1, 2).T
    return dict(zip(variables, ((less - more) / reaches / 2).tolist(), strict=True))


def _nested(settings: dict[str, float]) -> dict[str, Any]:
    preferences: dict[str, Any] = {}
    for name, value in settings.items():
        group, part, key = _IN_PLAN_CONNECTION[name]
        preferences.setdefault(group, {}).setdefault(part, {})[key] = value
    return preferences
