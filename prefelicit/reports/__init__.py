"""Plots, and self-contained HTML pages that a colleague can read."""

from prefelicit.reports.drawing import Drawing
from prefelicit.reports.page import Page, check_report_path
from prefelicit.reports.panel import panel_report, plot_panel
from prefelicit.reports.preference import plot_calibration, plot_tastes, plot_utility_curve
from prefelicit.reports.preference_page import preference_report
from prefelicit.reports.rating import plot_leaderboard
from prefelicit.reports.rating_page import rating_report
from prefelicit.reports.scales import plot_scales, scale_report

__all__ = [
    "Drawing",
    "Page",
    "check_report_path",
    "panel_report",
    "plot_calibration",
    "plot_leaderboard",
    "plot_panel",
    "plot_scales",
    "plot_tastes",
    "plot_utility_curve",
    "preference_report",
    "rating_report",
    "scale_report",
]
