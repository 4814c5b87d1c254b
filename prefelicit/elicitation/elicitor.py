"""The elicitor: ask, be told, and rank."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.ranks import rank_in_groups
from prefelicit.core.threads import block_threads, row_blocks
from prefelicit.elicitation import priors
from prefelicit.elicitation.functions import Functions
from prefelicit.elicitation.grades import read_grade
from prefelicit.elicitation.options import Catalogue, as_table
from prefelicit.elicitation.posterior import Evidence, WeightPosterior, infer
from prefelicit.elicitation.questions import Beliefs, chances_of_best, doubts, gains
from prefelicit.elicitation.start import Start
from prefelicit.elicitation.terms import Term

# Each question looks at a sample of the options. Among them, it weighs every pair of a few
# typical ones and the most doubtful.
_N_SAMPLED, _N_TYPICAL, _N_DOUBTFUL = 2_000, 120, 180
_N_CONTENDERS = 1_000
_AFTER_SKIP = 0.5  # an option's share of its gain, for each time that it was skipped
_BLOCK_ROWS = 8_192


class Elicitor:
    """Learn one person's utility by asking about the pairs whose answers teach most.

    Parameters
    ----------
    options : DataFrame, array or list of names
        One row an option, labelled by the index. Without a model, every column is a feature
        except ids, names and constants. There may be none.
    model : fitted PreferenceClassifier or PairedComparisonModel, or None
        The population to start from. If the options' user column names a user whom the model
        knows, it starts from that user. The model is not changed.
    random_state : int or None
        The same seed and answers give the same questions.

    Attributes
    ----------
    features_ : the columns that the utility depends on.

    Examples
    --------
    >>> flats = pd.DataFrame({"rent": [900, 700, 1200, 800]}, index=["Elm", "Oak", "Ash", "Fir"])
    >>> elicitor = Elicitor(flats)
    >>> for _ in range(4):
    ...     a, b = elicitor.ask()
    ...     elicitor.tell(a, b, 1 if flats.rent[a] < flats.rent[b] else -1)
    >>> elicitor.best()[0]
    'Oak'
    """

    def __init__(self, options: Any, model: Any = None, random_state: Any = 0) -> None:
        self._array_columns = _array_columns(model)
        table = as_table(options, self._array_columns)
        self._start = start = Start.of(table, model)
        self.features_ = list(dict.fromkeys(v.column for v in start.variables if not v.is_context))
        self._encoded = start.encode(table)
        names = [name for name in table if name not in self.features_ and table[name].is_unique]
        self._catalogue = Catalogue.of(table, self._encoded, names if model is None else [])
        self._parts = start.parts(self._encoded, table.index)
        self._functions = Functions.fit(
            start.variables, self._encoded, start.promised, bends=model is None
        )
        spread = float(self._parts[0].std())
        if start.ratings is not None:
            self._prior = priors.from_ratings(spread)
        elif start.model is not None:
            knows_tastes = getattr(start.model, "personal", False)
            self._prior = priors.from_model(spread, knows_tastes, bool(start.promised))
        else:
            self._prior = priors.without_model(len(table), bool(self.features_))
        self._seed = int(check_random_state(random_state).randint(2**31))
        self._told: list[tuple[int, int, int | None]] = []
        self._fitted: tuple[WeightPosterior, Ints] | None = None

    def ask(self) -> tuple[Any, Any]:
        """Return the labels of the next pair. It stays the same until `tell`, `skip` or `undo`.

        No pair comes twice until all have come once.
        """
        rng = np.random.default_rng([self._seed, len(self._told)])
        count = len(self._catalogue.labels)
        with block_threads():
            rows = rng.choice(count, min(count, _N_SAMPLED), replace=False)
            beliefs = self._beliefs(rows)
            skips = [option for *pair, grade in self._told if grade is None for option in pair]
            welcome = _AFTER_SKIP ** np.bincount(np.array(skips, dtype=int), minlength=count)[rows]
            if len(rows) > _N_TYPICAL + _N_DOUBTFUL:
                doubtful = np.argsort(-(doubts(beliefs) * welcome)[_N_TYPICAL:], kind="stable")
                kept = np.r_[:_N_TYPICAL, _N_TYPICAL + doubtful[:_N_DOUBTFUL]]
                rows, beliefs, welcome = rows[kept], beliefs.take(kept), welcome[kept]
            noise = float(np.exp(self._posterior()[0].shares @ np.log(self._prior.noises)))
            scores = gains(beliefs, noise) * welcome * welcome[:, None]
        repeats = self._repeats(rows)
        scores[repeats > repeats.min()] = -1
        # Rounding leaves a tie to the seed, and not to the last bits of a product.
        best = np.argmax((scores / max(scores.max(), 1e-300)).round(6))
        a, b = rng.permutation(rows[list(divmod(best, len(rows)))])
        return self._catalogue.labels[a], self._catalogue.labels[b]

    def tell(self, a: Any, b: Any, grade: float | None) -> None:
        """Record an answer about any two options, asked or not.

        Positive prefers a, negative prefers b, 0 is a tie and ±2 is "by far". True and False mean
        that a won or lost. None is a skip.
        """
        first, second = self._catalogue.position(a), self._catalogue.position(b)
        if first == second:
            raise ValueError(f"a and b are both {a!r}. An answer compares two options.")
        self._told.append((first, second, read_grade(grade)))
        self._fitted = None

    def skip(self, a: Any, b: Any) -> None:
        """Pass over a pair. Nothing is learned, and its options come up less often."""
        self.tell(a, b, None)

    def undo(self) -> tuple[Any, Any, int | None]:
        """Take back the last answer or skip, and return it as (a, b, grade)."""
        if not self._told:
            raise ValueError("There is no answer to undo.")
        a, b, grade = self._told.pop()
        self._fitted = None
        return self._catalogue.labels[a], self._catalogue.labels[b], grade

    @property
    def answers(self) -> pd.DataFrame:
        """What was told, in order: `a`, `b` and `grade`, which is missing for a skip."""
        labels = self._catalogue.labels
        rows = [(labels[a], labels[b], grade) for a, b, grade in self._told]
        return pd.DataFrame(rows, columns=["a", "b", "grade"]).astype({"grade": "Int64"})

    @property
    def pairs_left(self) -> int:
        """The number of pairs that have been neither answered nor skipped."""
        count = len(self._catalogue.labels)
        return count * (count - 1) // 2 - len({frozenset(told[:2]) for told in self._told})

    def utility(self, options: Any = None) -> Floats:
        """Return one number for each row of `options`, by default those on offer. More is better.

        The rows may be new. Without features, a new name gets the average, 0.
        """
        if options is None:
            return self._utility(self._encoded, self._catalogue.items, self._parts)
        table = as_table(options, self._array_columns)
        if not len(table):
            return np.empty(0)
        features = self._start.encode(table)
        parts = self._start.parts(features, table.index)
        return self._utility(features, self._catalogue.find(table, features), parts)

    def best(self) -> tuple[Any, float]:
        """Return the label of the highest utility, and the probability that no option is better."""
        utility, _, chances = self._standings()
        best = int(np.argmax(utility))
        return self._catalogue.labels[best], float(chances[best])

    def ranking(self) -> pd.DataFrame:
        """Return the options, best first: `utility`, its `se`, `chance_best` and `rank`."""
        utility, errors, chances = self._standings()
        table = pd.DataFrame(
            {"utility": utility, "se": errors, "chance_best": chances},
            index=pd.Index(self._catalogue.labels),
        )
        table["rank"] = rank_in_groups(utility)
        return table.sort_values("rank", kind="stable")

    def _posterior(self) -> tuple[WeightPosterior, Ints]:
        """Return the posterior, and the answered items, whose own appeals are its last weights."""
        if self._fitted is None:
            answered = [told for told in self._told if told[2] is not None]
            a, b, grades = np.array(answered, dtype=int).reshape(-1, 3).T
            met = np.unique(self._catalogue.items[np.r_[a, b]])
            design = self._design(a, met) - self._design(b, met)
            tastes = [Term.TASTES] * (len(self._parts) - 1)
            kinds = [*tastes, *self._functions.kinds, *[Term.OWN] * len(met)]
            prior = self._prior
            evidence = Evidence(design, self._parts[0, a] - self._parts[0, b], grades)
            with block_threads():
                posterior = infer(
                    evidence, prior.variances[:, kinds], prior.noises, prior.log_odds, prior.unit
                )
            if not posterior.converged:
                warnings.warn("The person's utility did not converge.", ConvergenceWarning, 2)
            self._fitted = posterior, met
        return self._fitted

    def _design(self, rows: Ints, met: Ints) -> Floats:
        lifted = self._functions.lift(self._encoded[:, rows])
        own = self._catalogue.items[rows] == met[:, None]
        return np.concatenate([self._parts[1:, rows], lifted, own]).T

    def _beliefs(self, rows: Ints, mean: Floats | None = None) -> Beliefs:
        posterior, met = self._posterior()
        design, items = self._design(rows, met), self._catalogue.items[rows]
        private = posterior.shares @ self._prior.variances[:, Term.OWN] * ~np.isin(items, met)
        mean = self._parts[0, rows] + design @ posterior.mean if mean is None else mean[rows]
        return Beliefs(mean, design, posterior.covariance, private, items)

    def _utility(self, options: Floats, items: Ints, parts: Floats) -> Floats:
        posterior, met = self._posterior()
        tastes, weights, own = np.split(
            posterior.mean, np.cumsum([len(parts) - 1, len(self._functions.kinds)])
        )

        def of_features(options: Floats) -> Floats:
            blocks = row_blocks(options.shape[1], _BLOCK_ROWS)
            return np.concatenate([weights @ self._functions.lift(options[:, at]) for at in blocks])

        utility = self._start.personal_utility(options, parts, tastes, of_features)
        return utility + np.append(own, 0)[pd.Index(met).get_indexer(items)]

    def _standings(self) -> tuple[Floats, Floats, Floats]:
        """Return each option's utility, standard error, and chance of being the best."""
        utility = self.utility()
        everyone = np.arange(len(utility))
        centre = self._beliefs(everyone[:: -(-len(utility) // _N_SAMPLED)]).design.mean(axis=0)
        blocks = (self._beliefs(everyone[rows]) for rows in row_blocks(len(utility), _BLOCK_ROWS))
        errors = np.sqrt(np.concatenate([each.variances(each.design - centre) for each in blocks]))
        hopes = utility + 3 * errors
        hopes[np.argmax(utility)] = np.inf
        contenders = np.argsort(-hopes, kind="stable")[:_N_CONTENDERS]
        chances = np.zeros(len(utility))
        rng = np.random.default_rng(self._seed)
        chances[contenders] = chances_of_best(self._beliefs(contenders, utility), rng)
        return utility, errors, chances

    def _repeats(self, rows: Ints) -> Floats:
        """Return how unwelcome each pair of `rows` is: mostly, how often it has come up."""
        items = self._catalogue.items[rows]
        repeats = 0.5 * (items == items[:, None])
        np.fill_diagonal(repeats, np.inf)
        places = {row: place for place, row in enumerate(rows.tolist())}
        for a, b, _ in self._told:
            if a in places and b in places:
                repeats[[places[a], places[b]], [places[b], places[a]]] += 1
        return repeats


def _array_columns(model: Any) -> list[str]:
    """Return the names that a preference model gives to the columns of a plain array."""
    reader = getattr(getattr(model, "best_estimator_", model), "reader_", None)
    return list(dict.fromkeys(reader.layout.twins + reader.layout.context)) if reader else []
