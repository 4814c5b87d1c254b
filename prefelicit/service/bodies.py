"""The bodies of requests and responses, from which the OpenAPI description is made."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator

from prefelicit.service.answers import Cells
from prefelicit.service.fields import MAX_TEXT

MAX_OPTIONS = 500


def _as_id(value: Any) -> Any:
    is_text = isinstance(value, str) and value.isprintable()
    is_number = type(value) is int or (type(value) is float and abs(value) < 2**53)
    if not (is_text or is_number) or len(str(value)) > MAX_TEXT:
        raise ValueError(f"an id is a number, or printable text of up to {MAX_TEXT} characters")
    return value


Id = Annotated[Any, PlainValidator(_as_id, json_schema_input_type=str | int | float)]


class SlateBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    context: Cells | None = Field(None, description="What holds for all the options.")
    options: list[Cells] | None = Field(
        None,
        min_length=1,
        max_length=MAX_OPTIONS,
        description="Each option's features; null is a gap.",
    )
    routes: Any = Field(None, description="A router's answer, in place of options.")
    max_overlap: float | None = Field(
        None, ge=0, le=1, description="Routes that share more with a better one are ranked last."
    )
    reasons: bool = Field(True, description="Whether to explain the ranking.")


class RankBody(SlateBody):
    user: Id | None = None


class ChoiceBody(SlateBody):
    user: Id
    id: Id = Field(description="Names this choice, so that sending it again is safe.")
    chosen: int = Field(ge=0, description="The chosen option's position, from 0.")


class SettingsBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    user: Id | None = None
    context: Cells | None = None
    api: Literal["planConnection", "plan"] = "planConnection"
    door_to_door: bool = Field(True, description="Whether time includes walking and waiting.")
    features: dict[str, str] | None = Field(
        None, description="The model's own names for time, walk, wait and changes."
    )


class RankedOption(BaseModel):
    utility: float
    rank: int = Field(description="1 is the best.")
    probability: float = Field(description="Of being chosen.")
    against: int | None = Field(None, description="The option that the reasons compare with.")
    reasons: dict[str, float] | None = Field(None, description="Each feature's part in the lead.")
    id: Any = Field(None, description="As it was sent.")


class RankResult(BaseModel):
    known_user: bool
    warnings: list[str]
    options: list[RankedOption] = Field(description="In the order of the request.")


class ChoiceResult(BaseModel):
    id: str
    duplicate: bool = Field(description="Whether this choice had been stored before.")
    warnings: list[str]


class SettingsResult(BaseModel):
    known_user: bool
    warnings: list[str]
    preferences: dict[str, Any]


class UserExport(BaseModel):
    user: str
    in_model: bool = Field(description="Whether tastes from the model's training are in use.")
    tastes: dict[str, float | None] | None = Field(description="The utility of a unit more.")
    answers: list[dict[str, Any]]


class ErasureResult(BaseModel):
    user: str
    erased_answers: int


class HealthResult(BaseModel):
    status: str = Field(description='"ok", or "degraded" while the store fails.')
    model: str = Field(description="A digest of the model's file and of this release.")
    warnings: list[str]
