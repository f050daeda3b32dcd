"""The page that chooses a judge for videos with no captions."""

from django.http import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.models import Role
from curation.core.scoring.frame_options import OFF, FrameJudgeOptions
from curation.services.scoring.frame_fits import awaiting_chat
from curation.services.scoring.tuning import start_filter
from frontend.access import CollectionRequest, collection_page
from frontend.views.groups.naming_form import CHAT_DETAILS, WritingForm
from groupcap_common.errors import UserError


class _FrameJudgeForm(WritingForm):
    declaration, exclude = FrameJudgeOptions, CHAT_DETAILS


@collection_page(Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def frame_judge_view(request: CollectionRequest) -> HttpResponseBase:
    collection, form = request.collection, _FrameJudgeForm(request)
    if collection.frame_judge:
        form.initial = {"frame_judge": collection.frame_judge}
        form.initial["frames"] = collection.frame_judge_frames
    if form.is_valid():
        try:
            chosen = {"frame_judge": OFF} if "off" in request.POST else form.options()
            start_filter(collection, request.user, frames=chosen, confirm_endpoint=form.confirmed)
            return redirect("filter", collection.pk)
        except UserError as error:
            form.refuse(error)
    context = {"form": form, "awaiting": awaiting_chat(collection)}
    return render(request, "frontend/tuning/frame_judge.html", context)
