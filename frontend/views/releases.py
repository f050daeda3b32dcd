"""Make releases, and read, check, compare and download them."""

import shlex
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import Role
from curation.core.formats.ids import SPLITS
from curation.core.release.certificate import Certificate
from curation.core.release.manifest import CLIPS, LMMS_EVAL, YOUTUBE, clips_in, groups_file
from curation.core.release.options import ReleaseOptions
from curation.models import Collection, Release
from curation.release_downloads import file_download, zip_download
from curation.services.collections.job_list import jobs_of
from curation.services.forecasts import release_forecast
from curation.services.releases.clips import clips_warning
from curation.services.releases.diffs import CHANGES, compare_releases, release_problems
from curation.services.releases.stored import removed_files
from curation.services.releases.versions import (
    queue_release,
    releases_of,
    takedown_notice,
)
from curation.services.releases.withholding import blind_test_warning, set_withholding
from curation.services.splits.leaks import quickly_found_leaks
from frontend.access import CollectionRequest, collection_page
from frontend.data_card import card_html
from frontend.option_forms import OptionsForm
from frontend.plain_values import in_words
from groupcap_common.errors import UserError
from jobs.models import Job

_SIZES = {
    "groups": "Groups",
    "captions": "Captions",
    "videos": "Videos",
    "unique_videos": "Unique videos",
}
_PURPOSES = {
    "README.md": "Data card",
    "croissant.json": "Croissant metadata",
    "features.npz": "Frame features",
    "manifest.json": "Facts and checksums",
    "video_captions.jsonl": "The videos' own captions",
    **{f"{split}.jsonl": "Group captions" for split in SPLITS},
    **{f"coco/{split}.json": "COCO caption JSON" for split in SPLITS},
    **{groups_file(split): "One line a group" for split in SPLITS},
    YOUTUBE: "Clips to download",
}


class _ReleaseForm(OptionsForm):
    declaration, exclude = ReleaseOptions, ("features",)

    def __init__(self, collection: Collection, data: Any) -> None:
        super().__init__(data)
        sets = collection.feature_sets.order_by("-pk").values_list("name", flat=True)
        fields: Any = self.fields
        names = {name: name for name in sets} | {"": "None"}
        fields["feature_set"].widget = forms.Select(choices=names.items())
        fields["keep_keys"].choices = {key: key for key in collection.imported_keys}
        if not collection.imported_keys:
            del fields["keep_keys"]
        del fields["withhold_test" if collection.withhold_test else "publish_test"]


def _readable_release(request: CollectionRequest, pk: int) -> Release:
    release = _release(request, pk)
    request.readable.require_release(release)
    return release


def _release(request: CollectionRequest, pk: int) -> Release:
    return get_object_or_404(releases_of(request.collection), pk=pk)


@collection_page()
@require_safe
def release_list(request: CollectionRequest) -> HttpResponse:
    versions = releases_of(request.collection)
    last_job = jobs_of(request.collection).filter(kind="release").defer("log").first()
    context = {
        "may_compare": len(last_two := versions[:2]) == 2 and request.readable.may_open(*last_two),
        "page": Paginator(versions, 25).get_page(request.GET.get("page")),
        "job": last_job if last_job and last_job.state != Job.State.SUCCEEDED else None,
    }
    return render(request, "frontend/releases/list.html", context)


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def new_release(request: CollectionRequest) -> HttpResponse:
    collection = request.collection
    newest = collection.feature_sets.exclude(entries=None).order_by("-pk").first()
    usual = {"feature_set": newest.name if newest else ""}
    form = _ReleaseForm(
        collection, request.POST if request.method == "POST" else request.GET or usual
    )
    options = ReleaseOptions(**form.options() if form.is_valid() else {})
    if request.method == "POST" and form.is_valid():
        try:
            job = queue_release(collection, options, request.user)
            return redirect("release-making", collection.pk, job.pk)
        except UserError as error:
            form.add_error(None, str(error))
    forecast = release_forecast(request.readable, options=asdict(options))
    context = {
        "form": form,
        "forecast": forecast,
        "total": sum(forecast["captions"].values()),
        "clips": forecast["clips"],
        "held": forecast["left_out"].get("reported content"),
        "leaks": quickly_found_leaks(collection),
        "withheld": options.withholds(collection.withhold_test),
    }
    return render(request, "frontend/releases/new.html", context)


@collection_page()
@require_POST
def withhold(request: CollectionRequest) -> HttpResponse:
    """Only a release that publishes them ends it."""
    set_withholding(request.collection, True)
    messages.success(request, "The test captions are now withheld.")
    return redirect("releases", request.collection.pk)


@collection_page()
@require_safe
def making(request: CollectionRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(jobs_of(request.collection), kind="release", pk=pk)
    return render(request, "frontend/releases/making.html", {"job": job})


@collection_page()
@require_safe
def release_page(request: CollectionRequest, pk: int) -> HttpResponse:
    release = _release(request, pk)
    manifest = release.manifest
    previous = request.collection.releases.filter(version=release.version - 1).first()
    context = {
        "release": release,
        "facts": manifest["facts"],
        "splits": SPLITS,
        "sizes": [
            (title, [manifest["sizes"][split][key] for split in SPLITS])
            for key, title in _SIZES.items()
        ],
        "files": [
            (
                name,
                _PURPOSES.get(name, "Task for lmms-eval" if name.startswith(LMMS_EVAL) else ""),
                manifest["files"].get(name),
            )
            for name in release.files
            if not name.startswith(f"{CLIPS}/")
        ],
        "clips": _clips(release),
        "takedown": takedown_notice(release),
        "clips_warning": request.is_owner and clips_warning(release),
        "card": card_html(release),
        "warning": request.is_owner and blind_test_warning(release),
        "previous": previous if previous and request.readable.may_open(previous, release) else None,
        "may_open": request.readable.may_open(release),
    }
    if request.is_owner and not release.removed_clips:
        name = shlex.quote(request.collection.name)
        context["publish_command"] = (
            f"groupcap publish {name} OWNER/NAME --version {release.version}"
        )
    return render(request, "frontend/releases/release.html", context)


def _clips(release: Release) -> dict[str, int]:
    names = set(clips_in(release.manifest).values()) - removed_files(release)
    size = sum(release.manifest["files"][name]["bytes"] for name in names)
    return {"count": len(names), "bytes": size}


@collection_page()
@require_safe
def check(request: CollectionRequest, pk: int) -> HttpResponse:
    release = _release(request, pk)
    if problems := release_problems(request.readable, release=pk)["problems"]:
        advice = "Restore its files from a backup, or make a new release."
        messages.error(request, f"This release is damaged. {' '.join(problems)} {advice}")
    else:
        count = len(release.files) + len(release.answers_files) - len(release.removed_clips)
        messages.success(request, f"All {count} files are as they were released.")
    return redirect("release", request.collection.pk, pk)


class _DiffForm(forms.Form):
    old: Any = forms.ModelChoiceField(None, label="From", empty_label=None)
    new: Any = forms.ModelChoiceField(None, label="To", empty_label=None)
    split = forms.ChoiceField(choices=[("", "Any"), *((s, s) for s in SPLITS)], required=False)
    change = forms.ChoiceField(choices=[("", "Any"), *((c, c) for c in CHANGES)], required=False)

    def __init__(self, collection: Collection, data: Any) -> None:
        super().__init__(data)
        for name in ("old", "new"):
            field: Any = self.fields[name]
            field.queryset = collection.releases.defer("manifest").order_by("-version")
            field.label_from_instance = lambda release: f"Version {release.version}"


@collection_page()
@require_safe
def diff(request: CollectionRequest) -> HttpResponse:
    last_two = releases_of(request.collection).values_list("pk", flat=True)[:2]
    usual = dict(zip(("new", "old"), last_two, strict=False))
    form = _DiffForm(request.collection, request.GET if "old" in request.GET else usual)
    context: dict[str, Any] = {"form": form, "comparable": len(usual) == 2}
    if form.is_valid():
        chosen = form.cleaned_data
        request.readable.require_release(chosen["old"], chosen["new"])
        pair = {side: chosen[side].pk for side in ("old", "new")}
        only = {name: chosen[name] for name in ("split", "change")}
        comparison = compare_releases(request.readable, **pair, **only)
        context |= {
            **chosen,
            "comparison": comparison,
            "facts": [
                (
                    name.replace("_", " ").capitalize(),
                    _fact_in_words(name, fact["before"]),
                    _fact_in_words(name, fact["after"]),
                )
                for name, fact in comparison["facts"].items()
            ],
            "page": Paginator(comparison["items"], 50).get_page(request.GET.get("page")),
        }
    return render(request, "frontend/releases/diff.html", context)


@collection_page()
@require_safe
def download(request: CollectionRequest, pk: int) -> HttpResponseBase:
    return zip_download(_readable_release(request, pk))


@collection_page(read=Role.OWNER)
@require_safe
def answers(request: CollectionRequest, pk: int) -> HttpResponseBase:
    return zip_download(_release(request, pk), answers=True)


@collection_page()
@require_safe
def file(request: CollectionRequest, pk: int, name: str) -> HttpResponseBase:
    return file_download(_readable_release(request, pk), name)


def _fact_in_words(name: str, value: Any) -> str:
    if name == "certificate" and value:
        found = Certificate(**value)
        return f"In study {found.study}, people found {found} of {found.pairs:,} pairs true."
    return in_words(value)
