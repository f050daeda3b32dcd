"""The filter's page: scoring, and thresholds that are tried before they are applied."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from curation.core.scoring.abstractness import CONVENTIONS, DEFAULT_CONVENTION
from curation.core.scoring.filter import FIT, JUDGES, TER, THRESHOLD_OF, FilterSettings, other_judge
from curation.models import Collection
from curation.services.scoring.comparing import examples
from curation.services.scoring.previews import compare_judges, preview_thresholds
from curation.services.scoring.tuning import explain, start_filter, tried_settings
from curation.services.verification.refitting import judge_report
from frontend.access import CollectionRequest, collection_page
from frontend.charts import histogram
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError
from jobs.models import Job

_AXES = {FIT: ("fit", "Fit"), TER: ("TER", "Captions of the video that entail")}


class _Thresholds(OptionsForm):
    declaration = FilterSettings

    def __init__(self, collection: Collection, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._collection = collection
        self.changes: dict[str, Any] = {}

    def clean(self) -> None:
        """Only what differs from the judge's own settings counts as chosen."""
        if self.errors:
            return
        sent = {name: value for name, value in self.options().items() if name in self.data}
        if "judge" in sent:
            sent.pop(THRESHOLD_OF[other_judge(sent["judge"])], None)
        try:
            judge = {"judge": tried_settings(self._collection, sent).judge}
        except UserError as error:
            self.add_error(None, str(error))
            return
        usual = asdict(tried_settings(self._collection, judge))
        self.changes = judge | {name: v for name, v in sent.items() if v != usual[name]}


class _Scorers(forms.Form):
    nli_model = forms.CharField(
        label="NLI model", required=False, max_length=500, help_text="Blank for the default."
    )
    entailment_label = forms.IntegerField(
        required=False, min_value=0, max_value=1000, help_text="Only if its labels have no names."
    )
    convention = forms.ChoiceField(
        label="Abstractness convention", choices=[(name, name) for name in CONVENTIONS]
    )


def _scorers_of(request: CollectionRequest) -> dict[str, Any]:
    return {
        "nli_model": request.collection.nli_model,
        "entailment_label": request.collection.entailment_label,
        "convention": request.collection.convention or DEFAULT_CONVENTION,
    }


def _charts(histograms: dict[str, Any], settings: FilterSettings) -> dict[str, str]:
    def bounds(**named: float | None) -> dict[str, float]:
        return {f"at {end} {value:g}": value for end, value in named.items() if value is not None}

    def chart(name: str, title: str, labels: tuple[str, str], marks: dict[str, float]) -> str:
        bars, is_reference = histograms[name], name.startswith("reference")
        series = ("does not fit", "fits") if is_reference else ("kept", "dropped")
        return histogram(
            bars["edges"],
            dict(zip(series, (bars["kept"], bars["dropped"]), strict=True)),
            title=f"Histogram of {title}",
            x_label=labels[0],
            y_label=labels[1],
            marks=marks,
        )

    judge, least, fitting = settings.judge, settings.threshold, settings.reference_threshold
    # A count's line stands between two bars.
    shift = 0.5 if judge == TER else 0
    marks = {FIT: {}, TER: {}, judge: {f"at least {least:g}": least - shift}}
    abstractness = bounds(least=settings.min_abstractness, most=settings.max_abstractness)
    charts = {
        name: chart(name, name, (name.capitalize(), "Captions"), own)
        for name, own in (
            ("abstractness", abstractness),
            ("specificity", bounds(least=settings.min_specificity)),
        )
    }
    for name, (title, axis) in _AXES.items():
        charts[name] = chart(name, title, (axis, "Videos"), marks[name])
    if (name := f"reference_{judge}") in histograms:
        title, axis = _AXES[judge]
        mark = {f"fits from {fitting:g}": fitting - shift}
        charts["references"] = chart(name, f"the references' {title}", (axis, "References"), mark)
    return charts


def _tried(request: CollectionRequest) -> tuple[_Thresholds, dict[str, Any]]:
    """The form, and the changes that the address asks to try."""
    in_force = asdict(request.collection.filter_settings)
    if not in_force.keys() & request.GET.keys():
        return _Thresholds(request.collection, initial=in_force), {}
    form = _Thresholds(request.collection, request.GET)
    if not form.is_valid():
        return form, {}
    settings = tried_settings(request.collection, form.changes)
    return _Thresholds(request.collection, initial=asdict(settings)), form.changes


@collection_page()
@require_safe
def filter_view(request: CollectionRequest) -> HttpResponseBase:
    in_force = request.collection.filter_settings
    form, changes = _tried(request)
    settings = tried_settings(request.collection, changes)
    preview = preview_thresholds(request.readable, changes=changes, with_judges=True)
    summary = preview["summary"]
    if not summary["references"]:
        del form.fields["max_fitting_references"]
    page = Paginator(preview["items"], 20).get_page(request.GET.get("page"))
    jobs = Job.objects.filter(scope=request.collection.scope, kind="filter")
    context = {
        "form": form,
        "scorers": _Scorers(initial=_scorers_of(request)),
        "is_preview": settings != in_force,
        "needs_fit": settings.judge == FIT and summary["without_fit"] > 0,
        "summary": summary,
        "charts": _charts(summary["histograms"], settings),
        "page": page,
        "rows": explain(list(page), settings),
        "comparison": preview["judges"],
        "flips": [(judge, examples(preview["flips"][judge], request.readable)) for judge in JUDGES],
        "report": request.collection.studies.exists() and judge_report(request.collection),
        "job": jobs.order_by("-pk").first(),
    }
    return render(request, "frontend/tuning/filter.html", context)


@collection_page()
@require_POST
def start(request: CollectionRequest, scoring: bool) -> HttpResponseBase:
    form: Any = _Scorers(request.POST) if scoring else _Thresholds(request.collection, request.POST)
    if not form.is_valid():
        raise UserError(" ".join(str(fault) for faults in form.errors.values() for fault in faults))
    if scoring:
        changed = form.cleaned_data != _scorers_of(request)
        start_filter(request.collection, request.user, scorers=form.cleaned_data if changed else {})
    else:
        start_filter(request.collection, request.user, thresholds=form.changes, score=False)
    return redirect("filter", request.collection.pk)


@collection_page()
@require_POST
def compute_fit(request: CollectionRequest) -> HttpResponseBase:
    start_filter(request.collection, request.user, score=False, with_fit=True)
    return redirect("filter", request.collection.pk)


@collection_page()
@require_safe
def flips_view(request: CollectionRequest) -> HttpResponseBase:
    judge = TER if request.GET.get("kept_by") == TER else FIT
    comparison = compare_judges(request.readable, changes=_tried(request)[1], kept_by=judge)
    page = Paginator(comparison["items"], 20).get_page(request.GET.get("page"))
    context = {
        "judge": judge,
        "thresholds": comparison["summary"]["thresholds"],
        "without_fit": comparison["summary"]["without_fit"],
        "page": page,
        "rows": examples(list(page), request.readable),
    }
    return render(request, "frontend/tuning/flips.html", context)
