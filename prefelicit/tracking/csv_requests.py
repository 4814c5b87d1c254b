"""Having MLflow's scoring server read a model's CSV requests as `prefelicit rank` reads a file.

Its own parser turns the labels NA and None into gaps and the ids 1.1 and 1.10 into one number,
whatever the signature says, and it offers no hook. So that function is wrapped. Requests to any
other model in the process, which are told apart by their signature, pass through unchanged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

Reader = Callable[[BytesIO], pd.DataFrame]


@dataclass
class _Parser:
    stock: Callable[..., pd.DataFrame]
    readers: dict[tuple[str, ...], Reader] = field(default_factory=dict)

    def __call__(self, csv_input: Any, schema: Any = None) -> pd.DataFrame:
        read = self.readers.get(tuple(schema.input_names())) if schema else None
        if read is None:
            return self.stock(csv_input, schema)
        # The server passes an open text, and `mlflow models predict` a path.
        is_path = isinstance(csv_input, str)
        return read(BytesIO(Path(csv_input).read_bytes() if is_path else csv_input.read().encode()))


def read_csv_requests(inputs: Sequence[str], read: Reader) -> None:
    """Use `read` for the model whose signature has these `inputs`."""
    from mlflow.pyfunc import scoring_server

    parser: Any = scoring_server.parse_csv_input
    if not isinstance(parser, _Parser):
        scoring_server.parse_csv_input = parser = _Parser(parser)
    parser.readers[tuple(inputs)] = read
