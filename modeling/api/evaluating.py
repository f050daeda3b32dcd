"""Put runs' captions to people."""

from typing import Any

from curation.api.options import SelfCheckedSerializer
from curation.api.verification import SampleView, sample_schema
from curation.models import Release
from curation.services.verification.samples import Plan
from modeling.core.human_options import EvaluateOptions
from modeling.services.runs.forecasts import evaluation_forecast
from modeling.services.runs.human import plan_evaluation


class EvaluateOptionsSerializer(SelfCheckedSerializer):
    declaration = EvaluateOptions


@sample_schema(EvaluateOptionsSerializer)
class EvaluateView(SampleView):
    options_serializer = EvaluateOptionsSerializer

    def plan(self, release: Release, options: EvaluateOptions) -> Plan:
        return plan_evaluation(release, options)

    def forecast(self, **arguments: Any) -> dict[str, Any]:
        return evaluation_forecast(self.readable, **arguments)
