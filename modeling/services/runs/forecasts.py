"""What putting runs' captions to people would take, as the page before it says."""

from typing import Any

from curation.services.deferred import deferred, find_row
from curation.services.forecasts import study_forecast
from curation.services.releases.withholding import Readable
from modeling.core.human_options import EvaluateOptions
from modeling.services.runs.human import plan_evaluation


@deferred("evaluate-forecast", "Draw a sample of the runs' captions")
def evaluation_forecast(
    readable: Readable, release: int, options: dict[str, Any]
) -> dict[str, Any]:
    found = find_row(readable.collection.releases, release)
    return study_forecast(plan_evaluation(found, EvaluateOptions(**options)))
