"""The groups of a collection: the list, one group, building, and making one by hand."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import Role
from annotation.services.campaigns.quotas import WORKERS_TO_GIVE_UP, nothing_in_common_of
from curation.core.grouping import GroupingSettings
from curation.models import Collection, Group, Video
from curation.services.deferred import is_large
from curation.services.groups import manual_groups
from curation.services.groups.building import queue_build
from curation.services.groups.grouping import current_groups
from curation.services.listing import GROUP_SCORES, GroupFilter, whole_groups
from curation.services.paging import RankedRows, SortedRows
from curation.services.videos import search
from curation.services.videos.records import listed_videos
from frontend.access import CollectionRequest, collection_page
from frontend.charts import histogram
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError
from jobs.models import Job

_PER_PAGE = 12
_SUGGESTIONS = 6
_MAIN_FILTERS = ("q", "state", "split", "sort")
_OTHER_FILTERS = ("worker", "source", "video", "ready", "held")
_SHARES = ("train", "val", "test")
_HUGE = 10**9


class _BuildForm(OptionsForm):
    declaration = GroupingSettings
    feature_set = forms.ChoiceField(required=False)
    train = forms.FloatField(required=False, min_value=0, max_value=_HUGE)
    val = forms.FloatField(required=False, min_value=0, max_value=_HUGE)
    test = forms.FloatField(required=False, min_value=0, max_value=_HUGE)
    redraw_splits = forms.BooleanField(
        label="Draw the splits again",
        required=False,
        help_text="Videos whose split was drawn before may move. The preview says which.",
    )

    def __init__(self, collection: Collection, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        names = collection.feature_sets.order_by("-pk").values_list("name", flat=True)
        automatic = "The newest" if names else "Encode with the default model"
        choices = [("", automatic), *((name, name) for name in names)]
        self.fields["feature_set"] = forms.ChoiceField(choices=choices, required=False)
        between = [name for name in self.fields if name not in ("feature_set", "seed")]
        self.order_fields(["feature_set", *between, "seed"])

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        shares = [given[name] for name in _SHARES]
        return {
            "settings": GroupingSettings(**self.options()),
            "feature_set": given["feature_set"],
            "splits": None if shares == [None] * 3 else [share or 0 for share in shares],
            "redraw_splits": given["redraw_splits"],
        }


def _initial(job: Job) -> dict[str, Any]:
    """The form as it was when it asked for this job."""
    initial = {**(job.arguments.get("settings") or {}), **(job.arguments.get("features") or {})}
    if shares := job.arguments.get("splits"):
        initial |= {name: f"{share:g}" for name, share in zip(_SHARES, shares, strict=True)}
        initial["redraw_splits"] = job.kind == "preview" and job.arguments.get("redraw_splits")
    return initial


@collection_page()
@require_safe
def groups_view(request: CollectionRequest) -> HttpResponse:
    groups = request.readable.groups(current_groups(request.collection))
    chosen = GroupFilter(request.GET, groups.order_by("pk"))
    rows: Any = SortedRows(chosen.qs, whole_groups()) if chosen.is_valid() else []
    page = Paginator(rows, _PER_PAGE).get_page(request.GET.get("page"))
    form = chosen.form
    used = {name: request.GET[name] for name in form.fields if request.GET.get(name)}
    context = {
        "page": page,
        "form": form,
        "main_fields": [form[name] for name in _MAIN_FILTERS],
        "other_fields": [form[name] for name in _OTHER_FILTERS],
        "bounds": [
            (title, form[f"min_{n}"], form[f"max_{n}"]) for n, title in GROUP_SCORES.items()
        ],
        "used": used,
        "more_used": bool(used.keys() - set(_MAIN_FILTERS)),
        "has_groups": bool(page.paginator.count) or groups.exists(),
    }
    for name in ("review", "review-bulk"):
        address = reverse(name, args=[request.collection.pk], query=used)
        context[f"{name.replace('-', '_')}_address"] = address
    return render(request, "frontend/groups/list.html", context)


def _find(request: CollectionRequest, pk: int) -> Group:
    groups = request.readable.groups(whole_groups()).select_related("grouping__feature_set")
    return get_object_or_404(groups, collection=request.collection, pk=pk)


@collection_page()
@require_safe
def group_view(request: CollectionRequest, pk: int) -> HttpResponse:
    group = _find(request, pk)
    videos = [member.video for member in group.members.all()]
    editable = request.is_owner and group.current and not group.frozen
    suggestions = []
    features = search.features_of(videos[0]) if editable and not group.references else None
    # A search of a large collection is a job, which only a click should start.
    searches_on_request = features and is_large(request.collection)
    if features and not searches_on_request:
        usable = listed_videos(request.collection).filter(split=group.split, copy_of=None)
        others = usable.exclude(pk__in=[video.pk for video in videos]).exclude(clip__blank=True)
        hits = search.nearest(features, videos[0], others, _SUGGESTIONS)
        suggestions = RankedRows(hits, Video.objects.select_related("clip"))[:]
    nothing = list(nothing_in_common_of(group).select_related("worker", "campaign"))
    agreeing = {answer.worker_id for answer in nothing if not answer.sent_back_at}
    context = {
        "group": group,
        "nothing_in_common": nothing,
        "is_doubted": bool(agreeing),
        "is_given_up": len(agreeing) >= WORKERS_TO_GIVE_UP,
        "editable": editable,
        "suggestions": suggestions,
        "seed_to_search": searches_on_request and videos[0],
        "history": group.decisions.select_related("user").order_by("-pk")[:20],
    }
    return render(request, "frontend/groups/group.html", context)


@collection_page()
@require_POST
def change(request: CollectionRequest, pk: int) -> HttpResponse:
    """Add a member, remove one, or discard the group, as the button that was pressed says."""
    group = _find(request, pk)
    try:
        version = int(request.POST.get("version", ""))
    except ValueError:
        raise UserError("The form is incomplete. Reload the page.") from None
    if "discard" in request.POST:
        manual_groups.discard_group(group, request.user, version=version)
        messages.success(request, f"{group} was discarded.")
        return redirect("groups", request.collection.pk)
    ids = [member.video.video_id for member in group.members.all()]
    if added := request.POST.get("add", "").strip():
        ids.append(added)
    elif request.POST.get("remove") in ids:
        ids.remove(request.POST["remove"])
    else:
        raise UserError("Give the id of a video to add, or choose a member to remove.")
    manual_groups.set_members(group, ids, request.user, version=version)
    return redirect("group", request.collection.pk, group.pk)


@collection_page()
@require_POST
def create(request: CollectionRequest) -> HttpResponse:
    ids = request.POST.getlist("videos")
    group = manual_groups.create_group(request.collection, ids, request.user)
    messages.success(request, f"{group} was made from {len(ids)} videos.")
    return redirect(reverse("group", args=[request.collection.pk, group.pk], fragment="made"))


def _preview(collection: Collection, result: dict[str, Any]) -> dict[str, Any]:
    ids = {
        video_id
        for sample in result["samples"]
        for video_id in (*sample["videos"], *sample.get("references", ()))
    }
    found = collection.videos.filter(video_id__in=ids).select_related("clip")
    videos = {video.video_id: video for video in found}
    spread = result["similarity"]
    return {
        "samples": [
            (
                one,
                *(
                    [videos[name] for name in one.get(role, ())]
                    for role in ("videos", "references")
                ),
            )
            for one in result["samples"]
        ],
        "chart": spread
        and histogram(
            spread["edges"],
            spread["counts"],
            title="Similarity within the groups",
            x_label="Mean cosine with the first video",
            y_label="Groups",
        ),
    }


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def build(request: CollectionRequest) -> HttpResponse:
    collection = request.collection
    jobs = Job.objects.filter(scope=collection.scope, kind__in=["preview", "build"])
    number = request.GET.get("job", "")
    is_number = number.isascii() and number.isdigit() and len(number) < 19
    job = jobs.filter(pk=number).first() if is_number else None
    if request.method == "POST":
        form = _BuildForm(collection, request.POST)
        if form.is_valid():
            preview = "build" not in request.POST
            try:
                job = queue_build(collection, request.user, **form.arguments(), preview=preview)
                return redirect(reverse("group-build", args=[collection.pk], query={"job": job.pk}))
            except UserError as error:
                form.add_error(None, str(error))
    else:
        form = _BuildForm(collection, initial=_initial(job) if job else None)
    result = job.result if job and job.state == Job.State.SUCCEEDED else None
    sizes = dict(current_groups(collection).values_list("grouping").annotate(Count("pk")))
    groupings = collection.groupings.filter(complete=True).order_by("-pk")[:10]
    context = {
        "form": form,
        "job": job,
        "result": result,
        "groupings": [(grouping, sizes.get(grouping.pk, 0)) for grouping in groupings],
        **(_preview(collection, result) if result and "samples" in result else {}),
    }
    return render(
        request, "frontend/groups/build.html", context, status=400 if form.errors else 200
    )
