"""The fields that say where names and drafts may come from."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from curation.models import Collection
from curation.services.chat import Unconfirmed
from frontend.access import CollectionRequest
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError
from jobs.models import Job
from modeling.models import Run
from modeling.services.runs.trained import trained_runs


def last_job(collection: Collection, kind: str, **arguments: int) -> Job | None:
    wanted = {f"arguments__{name}": value for name, value in arguments.items()}
    jobs = Job.objects.filter(scope=collection.scope, kind=kind, **wanted)
    return jobs.defer("log").order_by("pk").last()


def run_field(runs: QuerySet[Run], label: str) -> forms.Field:
    choices = [("", "None"), *((str(pk), name) for pk, name in runs.values_list("pk", "name"))]
    return forms.TypedChoiceField(
        label=label, choices=choices, coerce=int, empty_value=None, required=False
    )


# Pages leave these at their defaults.
CHAT_DETAILS = ("parallel", "timeout")


class WritingForm(OptionsForm):
    """A form that may name a chat model, whose endpoint the operator is then asked to confirm."""

    unconfirmed: Unconfirmed | None = None

    def __init__(self, request: CollectionRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.confirmed = request.POST.get("confirm_endpoint", "")
        for name in ("chat_model", "inputs", "max_requests", "max_tokens"):
            if name in self.fields:
                self.fields[name] = self.fields.pop(name)

    def refuse(self, error: UserError) -> None:
        if isinstance(error, Unconfirmed):
            self.unconfirmed = error
        else:
            self.add_error(None, str(error))


class NamingForm(WritingForm):
    """A release and a run are offered only where the collection has some."""

    def __init__(self, request: CollectionRequest) -> None:
        super().__init__(request)
        versions = request.collection.releases.order_by("-version").values_list("version")
        if choices := [(version, f"Version {version}") for (version,) in versions]:
            self.fields["release"] = forms.TypedChoiceField(
                label="Also try a release's captions",
                choices=[*choices, (0, "None")],
                coerce=int,
                empty_value=None,
                required=False,
            )
        if runs := trained_runs(request.collection):
            self.fields["run"] = run_field(runs, "Also try a run's captions")

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
