"""The forms that say what a sample of a release would cost, and draw it."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.models import Role
from curation.core.verification.sampling import PLANNED_ERROR_RATE, CertifyOptions
from curation.models import Release
from curation.services.forecasts import certification_forecast
from curation.services.verification.certifying import plan_certification
from curation.services.verification.samples import Plan, start_study
from frontend.access import CollectionRequest, collection_page
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError
from modeling.core.human_options import EvaluateOptions
from modeling.models import Run
from modeling.services.runs.forecasts import evaluation_forecast
from modeling.services.runs.human import plan_evaluation
from modeling.services.runs.lifecycle import choose_release


class _SampleForm(OptionsForm):
    release: Any = forms.ModelChoiceField(None, empty_label=None)

    def __init__(self, request: CollectionRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else request.GET.copy())
        field: Any = self.fields["release"]
        field.queryset = request.collection.releases.order_by("-version")
        field.label_from_instance = lambda release: f"Version {release.version}"
        self.order_fields(["release", "split", "precision", "votes_per_pair"])
        if request.method != "POST":
            data: Any = self.data
            data.setdefault("release", str(choose_release(request.collection).pk))
            for name, each in self.fields.items():
                if not isinstance(each.initial, bool | tuple | None):
                    data.setdefault(name, each.initial)


class _CertifyForm(_SampleForm):
    declaration = CertifyOptions


class _EvaluateForm(_SampleForm):
    declaration = EvaluateOptions

    def __init__(self, request: CollectionRequest) -> None:
        super().__init__(request)
        fields: Any = self.fields
        fields["split"].choices = [("", "Default"), *fields["split"].choices]
        runs = Run.objects.filter(release__collection=request.collection).order_by("-pk")
        fields["runs"] = forms.TypedMultipleChoiceField(
            choices=[
                (pk, f"{name} (#{pk}, on version {version})")
                for pk, name, version in runs.values_list("pk", "name", "release__version")
            ],
            coerce=int,
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text=fields["runs"].help_text,
        )


def _sample_page(
    request: CollectionRequest,
    form: _SampleForm,
    planner: Callable[[Release, Any], Plan],
    forecast: Callable[..., dict[str, Any]],
) -> HttpResponse:
    context: dict[str, Any] = {"form": form, "error_rate": PLANNED_ERROR_RATE}
    if form.is_valid():
        try:
            release, options = form.cleaned_data["release"], form.declaration(**form.options())
            if request.method == "POST":
                study = start_study(planner(release, options), request.user)
                return redirect("study", request.collection.pk, study.pk)
            context["plan"] = forecast(
                request.readable, release=release.pk, options=asdict(options)
            )
        except UserError as error:
            context["refusal"] = str(error)
    context["certifies"] = isinstance(form, _CertifyForm)
    return render(request, "frontend/verification/sample.html", context)


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def certify(request: CollectionRequest) -> HttpResponse:
    return _sample_page(request, _CertifyForm(request), plan_certification, certification_forecast)


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def evaluate(request: CollectionRequest) -> HttpResponse:
    return _sample_page(request, _EvaluateForm(request), plan_evaluation, evaluation_forecast)
