"""Every choice of method that depends on the number of rows, in one place."""

from dataclasses import dataclass

LARGE, VERY_LARGE, HUGE = 20_000, 80_000, 300_000


@dataclass(frozen=True)
class Plan:
    """The short cuts that a fit takes. None changes the model; each trades a little precision."""

    search_stages: list[tuple[int, int]]  # for each sample that the search sees: rows, most rounds
    lean_basis: bool  # drop the search's marginal columns, as each costs a pass over every row
    warm_start_rows: int  # a sample starts a named basis, and may allow single precision; or 0
    spread_rows: int  # a sample of users first learns the spread of tastes; or 0
    retuning_rounds: int  # of the prior, once tastes are in the model
    single_precision: bool  # for the adaptive basis
    exact_covariance: bool  # or else from a Hessian of a few steps before the mode
    tol: float  # nats
    personal_tol: float

    @classmethod
    def for_rows(cls, n_rows: int) -> "Plan":
        large, second_sample = n_rows >= LARGE, 5 * LARGE
        return cls(
            search_stages=[(LARGE, 10), (second_sample, 2)][: 1 + (n_rows > LARGE)],
            lean_basis=n_rows > 2 * second_sample,
            warm_start_rows=min(n_rows // 8, LARGE) if large else 0,
            spread_rows=VERY_LARGE // 2 if n_rows > VERY_LARGE else 0,
            retuning_rounds=0 if n_rows >= HUGE else 1 if large else 4,
            single_precision=n_rows >= HUGE,
            exact_covariance=n_rows < HUGE,
            tol=1e-8 * (n_rows if large else 1),
            # A large fit can stop once the loss for each row has long stopped changing.
            personal_tol=max(0.01, 2e-5 * n_rows * min(n_rows / LARGE, 1)),
        )
