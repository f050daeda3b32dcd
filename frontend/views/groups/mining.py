"""The form that mines contrastive groups."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.models import Role
from curation.core.mining import MiningSettings
from curation.services.groups.mining import queue_mining
from frontend.access import CollectionRequest, collection_page
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError
from jobs.models import Job

_SHARES = ("train", "val", "test")
_SPLITS = {
    "draw": "Draw, and keep earlier draws",
    "redraw_splits": "Draw all again",
    "keep_splits": "Keep the current splits",
    "shared_pool": "Mine one shared pool",
}


class _MiningForm(OptionsForm):
    declaration, exclude = MiningSettings, tuple(_SPLITS)
    splits = forms.ChoiceField(
        choices=list(_SPLITS.items()),
        help_text="A draw moves videos to other splits. From one pool, the splits share videos.",
    )
    train = forms.FloatField(min_value=0)
    val = forms.FloatField(min_value=0)
    test = forms.FloatField(min_value=0)

    def settings(self) -> MiningSettings:
        given = self.cleaned_data
        return MiningSettings(
            **self.options(),
            shares=(given["train"], given["val"], given["test"]),
            keep_splits=given["splits"] == "keep_splits",
            redraw_splits=given["splits"] == "redraw_splits",
            shared_pool=given["splits"] == "shared_pool",
        )


def _initial(job: Job | None) -> dict[str, Any]:
    values = vars(MiningSettings(**job.arguments.get("settings", {}) if job else {}))
    splits = next((name for name in _SPLITS if values.get(name)), "draw")
    return values | dict(zip(_SHARES, values["shares"], strict=True)) | {"splits": splits}


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def mine(request: CollectionRequest) -> HttpResponse:
    job = Job.objects.filter(scope=request.collection.scope, kind="mine").order_by("pk").last()
    form = _MiningForm(request.POST if request.method == "POST" else None, initial=_initial(job))
    if form.is_valid():
        try:
            queue_mining(request.collection, request.user, form.settings())
            return redirect("group-mine", request.collection.pk)
        except UserError as error:
            form.add_error(None, str(error))
    result = job.result if job and job.state == Job.State.SUCCEEDED else None
    context = {"form": form, "job": job, "result": result}
    return render(request, "frontend/groups/mine.html", context, status=400 if form.errors else 200)
