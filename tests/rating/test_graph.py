import numpy as np
import pytest
from numpy.testing import assert_allclose

from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import LINKS
from prefelicit.rating import design as item_design
from prefelicit.rating import standard_errors
from prefelicit.rating.design import ItemDesign
from prefelicit.rating.graph import Graph, components


def make_graph(shape, n_items=300, n_rows=4000):
    rng = np.random.default_rng(0)
    a = rng.integers(n_items, size=n_rows)
    steps = rng.integers(1, 4 if shape == "chain" else n_items // 2, size=n_rows)
    b = (a + steps * (2 if shape == "two groups" else 1)) % n_items
    names = rng.permutation(n_items)
    order = names[a].argsort()
    first, second = names[a][order], names[b][order]
    incidence = np.eye(n_items)[first] - np.eye(n_items)[second]
    return Graph(first, second, components(first, second, n_items, "weak")), incidence


@pytest.mark.parametrize("ridge", [0.0, 1e-3])
@pytest.mark.parametrize("n_items", [40, 300])
@pytest.mark.parametrize("shape", ["mixed", "chain", "two groups"])
def test_solvers_against_the_pseudo_inverse(shape, n_items, ridge):
    graph, incidence = make_graph(shape, n_items)
    rng = np.random.default_rng(1)
    weights = rng.uniform(0.1, 2, len(incidence))
    right = graph.centre(rng.normal(size=(n_items, 3)))
    right[:, 1] = 0
    matrix = incidence.T * weights @ incidence + ridge * np.eye(n_items)
    expected = np.linalg.pinv(matrix, rcond=1e-11, hermitian=True) @ right
    assert_allclose(graph.solver(weights, ridge, 1e-10).solve(right), expected, atol=1e-7)
    if n_items == 300:
        assert graph.use_band or shape != "chain"


@pytest.mark.parametrize("shape", ["mixed", "chain", "two groups"])
def test_simulated_variances_against_exact_ones(shape, monkeypatch):
    graph, incidence = make_graph(shape)
    rng = np.random.default_rng(1)
    design = ItemDesign(graph, rng.normal(1, 1, (len(incidence), 1)))
    likelihood = GradedLikelihood(LINKS["logit"], rng.integers(-2, 3, len(incidence)))
    terms = likelihood.evaluate(rng.normal(size=len(incidence)), np.array([0.3, 1.2]))
    clusters, precision = rng.integers(50, size=len(incidence)), np.full(301, 0.01)
    exact = standard_errors.Information(design, terms, precision)
    monkeypatch.setattr(item_design, "EXACT_ITEMS", 0)
    monkeypatch.setattr(standard_errors, "EXACT_ITEMS", 0)
    simulated = standard_errors.Information(design, terms, precision)
    tolerance = 0.1 if shape == "chain" else 0.03
    assert_allclose(simulated.variances() ** 0.5, exact.variances() ** 0.5, rtol=tolerance)
    assert_allclose(
        simulated.variances(clusters) ** 0.5,
        exact.variances(clusters) ** 0.5,
        rtol=0.15,
    )
