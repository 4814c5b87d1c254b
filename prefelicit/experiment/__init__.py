"""What `prefelicit train` and the pipelines share: validated configs, and tasks run in parallel."""

from prefelicit.experiment.config import RunSettings, read_config, read_value
from prefelicit.experiment.parallel import run_tasks

__all__ = ["RunSettings", "read_config", "read_value", "run_tasks"]
