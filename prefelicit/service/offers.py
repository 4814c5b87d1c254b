"""What a request offers a user: a list of options, or the routes in a router's answer."""

from dataclasses import dataclass

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.ranks import rank_in_groups
from prefelicit.routes import (
    RouterAnswerError,
    diversify,
    parse_routes,
    route_columns,
    route_overlaps,
)
from prefelicit.service.answers import Cells
from prefelicit.service.bodies import MAX_OPTIONS, SlateBody
from prefelicit.service.fields import EncodedSlate, FieldError, SlateReader
from prefelicit.tables.headers import match_headers


@dataclass(frozen=True)
class Offer:
    """Checked options and context. `encoded` is None where a router found no route."""

    options: list[Cells]
    context: Cells
    encoded: EncodedSlate | None
    diversity: tuple[Floats, float] | None = None  # the routes' overlaps, and the most allowed

    @property
    def warnings(self) -> list[str]:
        return self.encoded.warnings if self.encoded else []

    def ranks(self, utility: Floats) -> Ints:
        if self.diversity is None:
            return rank_in_groups(utility)
        return diversify(utility, self.diversity[0], max_overlap=self.diversity[1])


def read_offer(body: SlateBody, reader: SlateReader) -> Offer:
    if (body.options is None) == (body.routes is None):
        raise FieldError("Give either options or routes.", "options")
    if body.options is None:
        return _read_routes(body, reader)
    if body.max_overlap is not None:
        raise FieldError("Only routes have an overlap.", "max_overlap")
    options, context = reader.check(body.options, body.context or {})
    return Offer(options, context, reader.encode(options, context))


def _read_routes(body: SlateBody, reader: SlateReader) -> Offer:
    context = reader.optional_context(body.context or {})
    try:
        routes = parse_routes(body.routes)
        if len(routes) > MAX_OPTIONS:
            raise FieldError(f"An answer may hold up to {MAX_OPTIONS} routes.", "routes")
        if not routes:
            return Offer([], context, None)
        columns = route_columns(routes, reader.features)
    except RouterAnswerError as error:
        raise FieldError(str(error), "routes") from None
    # Only features are kept, since the other columns tell where somebody went.
    found = match_headers(columns, reader.features)
    if lacking := [name for name in reader.features if name not in found]:
        message = f"The model needs {lacking[0]!r}, which routers do not give. Send options."
        raise FieldError(message, "routes")
    rows = zip(*(columns[header] for header in found.values()), strict=True)
    options = [
        {name: cell if cell == cell else None for name, cell in zip(found, row, strict=True)}
        for row in rows
    ]
    try:
        options, context = reader.check(options, context)
        encoded = reader.encode(options, context)
    except FieldError as error:
        if error.path[0] == "options":
            error.path = ("routes", *error.path[1:])
        raise
    diversity = None if body.max_overlap is None else (route_overlaps(routes), body.max_overlap)
    return Offer(options, context, encoded, diversity)
