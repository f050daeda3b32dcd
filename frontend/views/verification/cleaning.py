"""The form that says what checking the least sure pairs would cost, and chooses them."""

from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.models import Role
from curation.core.verification.cleaning import CleanOptions
from curation.services.forecasts import cleaning_forecast
from curation.services.verification.cleaning import plan_cleaning, start_cleaning
from frontend.access import CollectionRequest, collection_page
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError


class _CleanForm(OptionsForm):
    declaration = CleanOptions


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def clean(request: CollectionRequest) -> HttpResponse:
    collection, is_sent = request.collection, request.method == "POST"
    form = _CleanForm(request.POST if is_sent else asdict(CleanOptions()) | request.GET.dict())
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        try:
            options = CleanOptions(**form.options())
            if is_sent:
                study = start_cleaning(plan_cleaning(collection, options), request.user)
                return redirect("study", collection.pk, study.pk)
            context["plan"] = cleaning_forecast(request.readable, options=asdict(options))
        except UserError as error:
            context["refusal"] = str(error)
    return render(request, "frontend/verification/clean.html", context)
