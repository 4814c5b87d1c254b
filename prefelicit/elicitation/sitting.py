"""One person's turn at answering, among others who may answer about the same options."""

from dataclasses import dataclass
from typing import Any

from prefelicit.elicitation.elicitor import Elicitor
from prefelicit.elicitation.study import Study


@dataclass
class Sitting:
    """`elicitor` holds this person's answers, and `study` everyone's.

    The study chooses the pairs if they are `pooled`. It balances the sides in any case.
    """

    elicitor: Elicitor
    study: Study
    user: str | None
    pooled: bool

    @property
    def is_private(self) -> bool:
        """Whether nobody else answers. Otherwise a leader on show would sway the results."""
        return self.user is None and not self.pooled

    def ask(self) -> tuple[Any, Any]:
        if self.pooled:
            return self.study.ask(self.user)
        return self.study.arrange(*self.elicitor.ask())

    def tell(self, a: Any, b: Any, grade: int | None) -> None:
        self.elicitor.tell(a, b, grade)
        self.study.tell(self.user, a, b, grade)

    def undo(self) -> tuple[Any, Any, int | None]:
        self.study.undo(self.user)
        return self.elicitor.undo()
