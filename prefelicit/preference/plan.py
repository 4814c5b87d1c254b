"""Every choice of method that depends on the number of rows, in one place."""

from dataclasses import dataclass

LARGE, VERY_LARGE, HUGE = 20_000, 80_000, 300_000


@dataclass(frozen=True)
class Plan:
    """The short cuts that a fit takes. None changes the model; each trades a little precision."""

    search_stages: list[tuple[int, int]]  # for each sample that the search sees: rows, most rounds
    warm_start_rows: int  # a sample starts a named basis, and may allow single precision; or 0
    population_rows: int  # with tastes, a sample of users gives what all of them share; or 0
    spread_rows: int  # a sample of users first learns the spread of tastes; or 0
    retuning_rounds: int  # of the prior, once tastes are in the model
    single_precision: bool  # for the rows' taste features
    exact_covariance: bool  # or else from a Hessian of a few steps before the mode
    tol: float  # nats
    personal_tol: float

    @classmethod
    def for_rows(cls, n_rows: int) -> "Plan":
        large, stages = n_rows >= LARGE, [(LARGE, 10), (5 * LARGE, 2)]
        return cls(
            search_stages=stages if n_rows > 2 * LARGE else [(2 * LARGE, 10)],
            warm_start_rows=min(n_rows // 8, LARGE) if large else 0,
            population_rows=500_000 if n_rows > 4 * HUGE else 0,
            spread_rows=VERY_LARGE // 2 if n_rows > VERY_LARGE else 0,
            retuning_rounds=0 if n_rows >= HUGE else 1 if large else 4,
            single_precision=n_rows >= HUGE,
            exact_covariance=n_rows < HUGE,
            tol=1e-8 * (n_rows if large else 1),
            # A large fit can stop once the loss for each row has long stopped changing.
            personal_tol=max(0.25, 2e-5 * n_rows * min(n_rows / LARGE, 1)),
        )
