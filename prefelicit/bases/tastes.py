"""The directions of a basis in which a user may depart from the population."""

import numpy as np

from prefelicit.bases.protocol import Basis
from prefelicit.core.arrays import Floats, Singles
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.fits import PersonalFit, PooledFit
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.tastes import Tastes
from prefelicit.tables.encoding import Variable

_MAX_DIRECTIONS = 14
_MAX_PLAIN = 11
_MAX_TRIED = 60
_LEAST_CURVE = 0.05  # logits
_UNSEEN_SHARE, _NEW_SHARE = 0.02, 0.1


def with_tastes(
    pooled: PooledFit, data: EncodedPairs, features: Floats, spread: Floats | None = None
) -> PersonalFit:
    """Return a solved fit with personal tastes added along some (d, n) features."""
    assert data.users is not None
    spread = default_spread(len(features)) if spread is None else spread
    return PersonalFit(pooled, features.T, data.users, spread)


def carried_spread(tastes: Tastes, features: Singles) -> Floats:
    """Return the spread along other (d, n) features that moves the same rows' margins alike."""
    features = features.astype(float)
    ridge = _UNSEEN_SHARE * features.shape[1]
    inverse = np.linalg.inv(features @ features.T + ridge * np.eye(len(features)))
    mapping, unseen = inverse @ (features @ tastes.features), ridge * inverse
    spread = mapping @ tastes.spread @ mapping.T + _NEW_SHARE * default_spread(len(features))
    # A mixture of the features that moves no margin starts as wide as its parts.
    return spread + unseen * np.diagonal(spread) @ unseen


def default_spread(width: int) -> Floats:
    """Until data say otherwise, each taste moves a typical margin by half a logit."""
    return 0.25 * np.eye(width)


def taste_directions(
    basis: Basis, variables: list[Variable], design: BlockDesign, coef: Floats, counts: Floats
) -> Floats:
    """Return (d, k) directions in coefficient space, whose margins each have unit size.

    A user may weigh differently the whole utility (being more or less decisive), each feature's
    plain effect, and the bend in each feature's curve. Past a limit, the largest are kept.
    """
    terms = basis.terms()
    is_personal = [not variables[inputs[0]].is_position for _, inputs in terms]
    coef, leading = coef * is_personal, [k for k in basis.leading() if is_personal[k]]
    plain = np.zeros((min(len(leading), _MAX_TRIED), len(coef)))
    plain[np.arange(len(plain)), leading[:_MAX_TRIED]] = 1
    bent = coef.copy()
    bent[leading] = 0
    curved = sorted(
        {inputs for (_, inputs), size in zip(terms, bent, strict=True) if size and len(inputs) == 1}
    )
    curves = [bent * [inputs == own for _, inputs in terms] for own in curved]
    whole = coef * [not any(variables[index].is_context for index in inputs) for _, inputs in terms]
    directions = np.vstack([plain, whole, *curves])
    sizes = np.sqrt(design.squared_margins(directions, counts) / counts.sum())
    effects = sizes[: len(plain)] * (np.abs(plain @ coef) + 1e-9)
    chosen = [*np.sort(np.argsort(-effects)[:_MAX_PLAIN]), len(plain)]
    largest = len(plain) + 1 + np.argsort(-sizes[len(plain) + 1 :])
    chosen += [k for k in largest if sizes[k] > _LEAST_CURVE][: _MAX_DIRECTIONS - len(chosen)]
    chosen = [k for k in chosen if sizes[k] > 1e-9] or chosen[:1]
    scales = 1 / np.maximum(sizes[chosen, None], 1e-9)
    return directions[chosen] * scales
