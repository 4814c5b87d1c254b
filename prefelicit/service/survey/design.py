"""What the organiser decides, and the answers that a participant may give."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reply:
    """A button: its grade, its words, and the keys that press it."""

    grade: int
    words: str
    keys: str


_A, _TIE, _B = Reply(1, "A", "A ArrowLeft"), Reply(0, "Equal", "E"), Reply(-1, "B", "B ArrowRight")
REPLIES = {
    "forced": (_A, _B),
    "ties": (_A, _TIE, _B),
    "grades": (
        Reply(2, "A by far", "1"),
        Reply(1, "A", "2 A ArrowLeft"),
        Reply(0, "Equal", "3 E"),
        Reply(-1, "B", "4 B ArrowRight"),
        Reply(-2, "B by far", "5"),
    ),
}


@dataclass(frozen=True)
class SurveyDesign:
    """The settings of one questionnaire; docs/surveys.md has each."""

    name: str
    question: str = "Which do you prefer?"
    instructions: str = ""
    questions: int = 20
    answers: str = "forced"
    invited_only: bool = False
    finish_url: str | None = None
    url: str = ""

    @property
    def replies(self) -> tuple[Reply, ...]:
        return REPLIES[self.answers]
