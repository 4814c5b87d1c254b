"""Store a model of every kind in today's format, with its answers.

Run `python -m tests.files.stored.make` on the oldest dependencies, since scikit-learn reads older
models but not newer ones. Never rewrite the files of a released format.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from prefelicit import save
from prefelicit.files.models import FORMAT_VERSION
from tests.files.stored.kinds import every_kind
from tests.files.stored.questions import answers_of

if __name__ == "__main__":
    target = Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz")
    if target.exists():
        raise SystemExit(f"{target.name} exists, and must stay as it was released.")
    models = every_kind()
    with tempfile.TemporaryDirectory() as folder:
        # All are saved before any is asked, since asking changes some.
        for name, model in models.items():
            save(model, Path(folder, f"{name}.skops"))
        answers = {name: answers_of(model) for name, model in models.items()}
        Path(folder, "answers.json").write_text(json.dumps(answers))
        with tarfile.open(target, "w:xz") as bundle:
            for path in sorted(Path(folder).iterdir()):
                bundle.add(path, path.name)
