"""One self-contained HTML page, built block by block.

::

    page = Page("Leaderboard", source="votes.csv")
    page.facts({"items": 12, "link": "logit"})
    page.section("Strengths", "A sentence on how to read them.")
    page.table(board, bar="strength")
    page.figure(lambda ax: plot_leaderboard(rater, ax=ax), "A caption.")
    page.save("report.html")

Every text is escaped. The page has no script, and its policy forbids outside requests.
"""

import os
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prefelicit import __version__
from prefelicit.files import atomic_write
from prefelicit.reports.cells import format_value, table_block

# Narrow enough that its text is still readable on a phone; a wide page shows two side by side.
_FIGURE_WIDTH = 4.6
_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "svg.fonttype": "none",  # the browser's fonts cover scripts that matplotlib's do not
    "svg.hashsalt": "prefelicit",
}

_SIGNATURE = b"<footer>Made with prefelicit"


class Page:
    """A report. `source` names the data that it was made from."""

    def __init__(self, title: str, source: str | None = None) -> None:
        self.title, self.source = title, source
        self._blocks: list[dict[str, Any]] = []

    def facts(self, facts: Mapping[str, object]) -> None:
        """Add a row of headline figures, each under its name."""
        pairs = [(name, format_value(value)) for name, value in facts.items()]
        self._blocks.append({"kind": "facts", "pairs": pairs})

    def section(self, heading: str, text: str | None = None) -> None:
        """Start a section, which the top of the page links to."""
        self._blocks.append({"kind": "heading", "text": heading, "id": f"s{len(self._blocks)}"})
        if text:
            self.text(text)

    def text(self, text: str) -> None:
        self._blocks.append({"kind": "text", "text": text})

    def note(self, text: str) -> None:
        """Add a paragraph that the reader must not miss."""
        self._blocks.append({"kind": "note", "text": text})

    def table(
        self, table: pd.DataFrame, bar: str | None = None, decimals: int | None = None
    ) -> None:
        """Add a table, whose index names the rows. Long ones scroll, and stop at 5,000 rows.

        `bar` names a column to draw in each row, within the interval from `low` to `high` if the
        table has those columns. `decimals` holds for every column of floats.
        """
        self._blocks.append({"kind": "table", **table_block(table, bar, decimals)})

    def figure(self, draw: Callable[[Axes], object], caption: str, height: float = 3.3) -> None:
        """Add what `draw` puts on the axes that it is given. Figures in a run share a grid."""
        image = BytesIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure(figsize=(_FIGURE_WIDTH, height), layout="constrained")
            draw(figure.add_subplot())
            figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        if not self._blocks or self._blocks[-1]["kind"] != "figures":
            self._blocks.append({"kind": "figures", "figures": []})
        self._blocks[-1]["figures"].append((b64encode(image.getvalue()).decode(), caption))

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html").render(
            title=self.title, source=self.source, blocks=self._blocks, version=__version__
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page whole, or leave what was at `path` as it was."""
        content = self.html().encode(errors="replace")
        with atomic_write(path) as file:
            file.write(content)


def check_report_path(path: str | os.PathLike[str], new_folder: bool = False) -> None:
    """Refuse, before any work is done, a path that could be a data file or cannot be written."""
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"A report's name must end in .html, and {str(path)!r} does not.")
    if not (new_folder or path.parent.is_dir()):
        raise ValueError(f"There is no folder {str(path.parent)!r} to write the report in.")
    if path.is_file() and path.stat().st_size and _SIGNATURE not in path.read_bytes():
        raise ValueError(
            f"{str(path)!r} is not one of prefelicit's reports. Choose another name, or delete "
            "that file first."
        )
