"""The forms that make a run: start one here, or upload one's predictions."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.models import Role
from curation.models import Release
from curation.services.chat import Unconfirmed
from frontend.access import CollectionRequest, collection_page
from frontend.option_forms import OptionsForm, form_field
from groupcap_common.errors import UserError
from groupcap_common.options import Option
from modeling.core.captioners.registry import CAPTIONERS
from modeling.services.runs import catalog, lifecycle

_ALWAYS_SHOWN = ("seed", "epochs", "chat_model", "inputs", "shots", "max_requests")


class _ReleaseField(forms.ModelChoiceField):
    def label_from_instance(self, release: Release) -> str:
        sizes = release.manifest["sizes"]
        splits = ", ".join(f"{sizes[s]['groups']:,} {s}" for s in ("train", "val", "test"))
        features = ", with features" if release.manifest["facts"].get("features") else ""
        return f"Version {release.version}: {splits}{features}"


class _ReleaseForm(OptionsForm):
    def __init__(self, request: CollectionRequest) -> None:
        posted = request.method == "POST"
        super().__init__(request.POST if posted else None, request.FILES if posted else None)
        self.latest = lifecycle.choose_release(request.collection)
        releases = request.collection.releases.order_by("-version")
        self.fields["release"] = _ReleaseField(releases, empty_label=None)
        self.order_fields(["release", "split", "file"])
        self.initial = {"release": self.latest.pk, **request.GET.dict()}


def _setting_field(setting: Option) -> forms.Field:
    """A field that may be left blank for the preset's value. It is labelled as --set names it."""
    label = (
        setting.name.capitalize().replace("_", " ")
        if setting.name in _ALWAYS_SHOWN
        else setting.name
    )
    explained = ". ".join(filter(None, [setting.label, setting.help]))
    if setting.kind is not bool and not setting.choices:
        return form_field(replace(setting, default=None, label=label, help=explained))
    choices = [(each, each) for each in setting.choices or ("true", "false")]
    return forms.TypedChoiceField(
        choices=[("", "As in the preset"), *choices],
        coerce=(lambda text: text == "true") if setting.kind is bool else str,
        required=False,
        label=label,
        help_text=explained,
    )


class _RunForm(_ReleaseForm):
    declaration = lifecycle.RunOptions
    model = forms.ChoiceField(choices=lambda: [(c.name, c.title) for c in CAPTIONERS.values()])

    def __init__(self, request: CollectionRequest) -> None:
        super().__init__(request)
        # The chosen captioner comes last, in case another has a setting of the same name.
        captioners = sorted(CAPTIONERS.values(), key=lambda c: c.name == self.data.get("model"))
        self._settings = {n: s for c in captioners for n, s in c.settings_class.declared().items()}
        self.fields |= {name: _setting_field(each) for name, each in self._settings.items()}
        self.initial.setdefault("model", catalog.recommended_captioner(self.latest).name)

    def further(self) -> list[forms.BoundField]:
        return [self[name] for name in self._settings if name not in _ALWAYS_SHOWN]

    def has_further(self) -> bool:
        return any(field.data for field in self.further())

    def settings(self) -> dict[str, Any]:
        """The settings that were filled in, and that the chosen model has."""
        names = CAPTIONERS[self.cleaned_data["model"]].settings_class.declared()
        return {n: self.cleaned_data[n] for n in names if self.cleaned_data[n] not in (None, "")}


class _UploadForm(_ReleaseForm):
    declaration = lifecycle.UploadOptions
    split = forms.ChoiceField(choices=[(name, name) for name in catalog.SCORED_SPLITS])
    file = forms.FileField(label="Predictions")


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def new_run(request: CollectionRequest) -> HttpResponse:
    form, unconfirmed = _RunForm(request), None
    if form.is_valid():
        release, model = form.cleaned_data["release"], form.cleaned_data["model"]
        try:
            run = lifecycle.start_run(
                release,
                model,
                request.user,
                settings=form.settings(),
                confirm_endpoint=request.POST.get("confirm_endpoint", ""),
                **form.options(),
            )
            return redirect("run", request.collection.pk, run.pk)
        except Unconfirmed as question:
            unconfirmed = question
        except UserError as error:
            form.add_error(None, str(error))
    models = {each["name"]: each for each in catalog.list_captioners()}
    context = {"form": form, "models": models, "can_score": catalog.scored_splits(form.latest)}
    return render(request, "frontend/training/new.html", context | {"unconfirmed": unconfirmed})


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: CollectionRequest) -> HttpResponse:
    form = _UploadForm(request)
    if form.is_valid():
        try:
            run = lifecycle.upload_predictions(user=request.user, **form.cleaned_data)
            return redirect("run", request.collection.pk, run.pk)
        except UserError as error:
            form.add_error(None, forms.ValidationError(str(error).split("\n")))
    context = {"form": form, "limit": lifecycle.MAX_UPLOAD_BYTES >> 20}
    return render(request, "frontend/training/upload.html", context)
