"""Logging to Comet. It receives only the recipe and the metrics, so no secret can leak."""

import logging
import os
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Any

from socnav_sim.errors import UsageError

# By default, Comet uploads the command line, the output, the code and uncommitted changes.
_DISABLED = (
    "auto_log_co2",
    "auto_metric_logging",
    "auto_output_logging",
    "auto_param_logging",
    "log_code",
    "log_env_details",
    "log_git_metadata",
    "log_git_patch",
    "log_graph",
    "parse_args",
)


@dataclass(frozen=True)
class Comet:
    """Where to log. Without a key, Comet looks for COMET_API_KEY and for ~/.comet.config."""

    project: str | None = None
    key: str | None = field(default=None, repr=False)
    name: str | None = None  # of the experiment; by default the name of the run's folder

    def __post_init__(self) -> None:
        if find_spec("comet_ml") is None:
            raise UsageError("logging to Comet needs its client; run `pip install comet_ml`")

    def start(self, name: str, recipe: dict[str, Any]) -> Any:
        """Return a new experiment."""
        # Set before the import: auto-logging patches torch, and error tracking uses a third party.
        os.environ.update(COMET_DISABLE_AUTO_LOGGING="1", COMET_ERROR_TRACKING_ENABLE="false")
        import comet_ml

        if key := self.key or comet_ml.get_config("comet.api_key"):
            for handler in logging.getLogger("comet_ml").handlers:
                handler.addFilter(partial(_redact, key))
        disabled = dict.fromkeys(_DISABLED, False)
        settings = comet_ml.ExperimentConfig(
            name=self.name or name, display_summary_level=0, **disabled
        )
        try:
            experiment = comet_ml.start(
                self.key, project_name=self.project, mode="create", experiment_config=settings
            )
        except Exception as error:  # noqa: BLE001 (its message may quote the key)
            raise UsageError(
                f"Comet did not start ({type(error).__name__}); check the key and the project"
            ) from None
        experiment.log_parameters(recipe)
        return experiment


def _redact(key: str, record: logging.LogRecord) -> bool:
    """Hide the key in log lines. Comet prints a rejected key, which may be valid elsewhere."""
    record.msg, record.args = record.getMessage().replace(key, "***"), None
    record.exc_info = None
    return True
