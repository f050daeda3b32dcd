"""A collection's named clusters: the tree of contact sheets, and one cluster's page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import Role
from curation.models import Cluster
from curation.services.clusters.contact_sheets import (
    clusters_in_order,
    clusters_of,
    members_with_clips,
    sheets_of,
)
from curation.services.clusters.export import tree_csv, tree_json
from curation.services.clusters.trees import MAX_NAME_LENGTH, named_trees, queue_groups
from curation.services.videos.records import captions_of
from frontend.access import CollectionRequest, collection_page
from frontend.views.groups.naming_form import CHAT_DETAILS, NamingForm, last_job
from groupcap_common.errors import UserError
from modeling.core.naming.options import LabelOptions
from modeling.services.labelling import cluster_names
from modeling.services.labelling.describing import caption_counts

_SHEETS_PER_PAGE = 30
_MEMBERS_PER_PAGE = 36
_TREES_SHOWN = 10


class _LabelForm(NamingForm):
    declaration = LabelOptions
    exclude = (
        "captioner",
        "release",
        "feature_set",
        "encoder",
        "from_text",
        "method",
        "seed",
        *CHAT_DETAILS,
    )

    def __init__(self, request: CollectionRequest) -> None:
        super().__init__(request)
        names = request.collection.feature_sets.order_by("-pk").values_list("name", "name")
        if len(names) > 1:
            self.fields["feature_set"] = forms.ChoiceField(
                label="Features", choices=[("", "The newest of frames"), *names], required=False
            )


class _GroupsForm(forms.Form):
    size = forms.IntegerField(label="Videos in a group", min_value=2, max_value=100, initial=6)


@collection_page()
@require_http_methods(["GET", "HEAD", "POST"])
def tree_view(request: CollectionRequest) -> HttpResponse:
    request.readable.require_video_captions()
    collection, form = request.collection, _LabelForm(request)
    if form.is_valid():
        try:
            cluster_names.queue_labelling(
                collection, LabelOptions(**form.given()), request.user, form.confirmed
            )
            return redirect("clusters", collection.pk)
        except UserError as error:
            form.refuse(error)
    trees, asked = named_trees(collection), request.GET.get("tree", "")
    is_number = asked.isdecimal() and len(asked) < 18
    tree = get_object_or_404(trees, pk=int(asked)) if is_number else trees.first()
    context: dict[str, Any] = {
        "form": form,
        "job": last_job(collection, "label"),
        "tree": tree,
        "counts": caption_counts(collection),
    }
    if tree:
        form.initial["clusters"] = tree.count
        ordered = list(clusters_in_order(tree))
        page = Paginator(ordered, _SHEETS_PER_PAGE).get_page(request.GET.get("page"))
        context |= {
            "page": page,
            "sheets": sheets_of(list(page)),
            "clusters": [each for each in ordered if each.kind == Cluster.Kind.CLUSTER],
            "outliers": next((c for c in ordered if c.kind == Cluster.Kind.OUTLIERS), None),
            "others": trees.exclude(pk=tree.pk)[:_TREES_SHOWN],
        }
    return render(
        request, "frontend/clusters/tree.html", context, status=400 if form.errors else 200
    )


@collection_page()
@require_safe
def download(request: CollectionRequest, pk: int, ending: str) -> StreamingHttpResponse:
    request.readable.require_video_captions()
    tree = get_object_or_404(named_trees(request.collection), pk=pk)
    return StreamingHttpResponse(
        tree_csv(tree) if ending == "csv" else tree_json(tree),
        content_type="text/csv; charset=utf-8" if ending == "csv" else "application/json",
        headers={"Content-Disposition": f'attachment; filename="clusters.{ending}"'},
    )


def _find(request: CollectionRequest, pk: int) -> Cluster:
    return get_object_or_404(clusters_of(request.collection), pk=pk)


@collection_page()
@require_safe
def cluster_view(request: CollectionRequest, pk: int) -> HttpResponse:
    request.readable.require_video_captions()
    cluster = _find(request, pk)
    members = members_with_clips().filter(cluster=cluster)
    only_misfits = request.GET.get("show") == "misfits"
    shown = members.filter(fits=False) if only_misfits else members
    page = Paginator(shown, _MEMBERS_PER_PAGE).get_page(request.GET.get("page"))
    video_pks = [member.video_id for member in page]
    texts, sources = captions_of(video_pks), captions_of(video_pks, "source")
    check = last_job(request.collection, "cluster-check", cluster=pk)
    making = last_job(request.collection, "cluster-groups", cluster=pk)
    context = {
        "cluster": cluster,
        "page": page,
        "members": [(m, texts[m.video_id][:1], sources[m.video_id][:1]) for m in page],
        "only_misfits": only_misfits,
        "unchecked": members.filter(fits=None, video__caption_count__gt=0).count(),
        "children": cluster.children.all(),
        "neighbours": cluster.tree.clusters.filter(
            kind=cluster.kind, position__in=cluster.neighbours
        ),
        "groups_form": _GroupsForm(),
        "check": check,
        "making": making,
        "busy": any(job and job.is_active for job in (check, making)),
        "longest_name": MAX_NAME_LENGTH,
    }
    return render(request, "frontend/clusters/cluster.html", context)


@collection_page(write=Role.REVIEWER)
@require_POST
def rename(request: CollectionRequest, pk: int) -> HttpResponse:
    cluster = _find(request, pk)
    if "name" not in request.POST:
        raise UserError("Give a name, or a blank one to bring the model's back.")
    cluster_names.rename_and_check(cluster, request.POST["name"], request.user)
    messages.success(request, f"It is now called \u201c{cluster}\u201d.")
    return redirect("cluster", request.collection.pk, pk)


@collection_page(write=Role.REVIEWER)
@require_POST
def check_view(request: CollectionRequest, pk: int) -> HttpResponse:
    cluster_names.queue_check(_find(request, pk), request.user)
    return redirect("cluster", request.collection.pk, pk)


@collection_page()
@require_POST
def groups(request: CollectionRequest, pk: int) -> HttpResponse:
    cluster, form = _find(request, pk), _GroupsForm(request.POST)
    if not form.is_valid():
        raise UserError("A group has 2 to 100 videos.")
    queue_groups(cluster, form.cleaned_data["size"], request.user)
    return redirect("cluster", request.collection.pk, pk)
