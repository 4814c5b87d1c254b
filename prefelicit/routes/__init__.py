"""Routers' answers as tables of options, and people's tastes as a router's settings."""

from prefelicit.preference.diversity import diversify
from prefelicit.routes.fields import RouterAnswerError
from prefelicit.routes.overlap import route_overlaps
from prefelicit.routes.ranking import rank_routes
from prefelicit.routes.reading import parse_routes, read_routes
from prefelicit.routes.settings import otp_preferences
from prefelicit.routes.table import route_columns, route_table

__all__ = [
    "RouterAnswerError",
    "diversify",
    "otp_preferences",
    "parse_routes",
    "rank_routes",
    "read_routes",
    "route_columns",
    "route_overlaps",
    "route_table",
]
