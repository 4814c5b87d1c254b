"""The columns that a survey tool adds to an export, which say nothing of the choice."""

from collections.abc import Iterable

from prefelicit.tables.headers import header_key

_QUALTRICS = (
    "StartDate EndDate Status IPAddress Progress Duration(inseconds) Finished RecordedDate "
    "ResponseId RecipientLastName RecipientFirstName RecipientEmail ExternalReference "
    "ExternalDataReference LocationLatitude LocationLongitude DistributionChannel UserLanguage"
)
_KEYS = set(_QUALTRICS.casefold().split())
OWN_TIMES = ("answered_at", "seconds_to_answer")
"""What `prefelicit survey` records of each answer."""


def survey_records(headers: Iterable[str]) -> set[str]:
    """Return the tool's own columns, if its id of the response shows that this is an export.

    >>> sorted(survey_records(["ResponseId", "Status", "age"])), survey_records(["Status"])
    (['ResponseId', 'Status'], set())
    """
    keys = {header: header_key(header).replace(" ", "") for header in headers}
    found = {header for header, key in keys.items() if key in _KEYS}
    return (found if "responseid" in keys.values() else set()) | keys.keys() & OWN_TIMES
