"""Edit a campaign's instructions, and read their history."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from annotation.core.instructions import ExampleCaption, InstructionText
from annotation.services.instructions import instruction_history, revise_instructions
from frontend.access import CollectionRequest, collection_page
from jobs.errors import Conflict, UserError

__all__ = ["urlpatterns"]

_EXAMPLES_HELP = "One a line: the caption, then | and the reason."


def _text(rows: int, **options: Any) -> forms.CharField:
    return forms.CharField(widget=forms.Textarea({"rows": rows}), required=False, **options)


class _Editor(forms.Form):
    based_on = forms.IntegerField(widget=forms.HiddenInput)
    aim = _text(2)
    rules = _text(4, help_text="One a line.")
    advice = _text(2)
    example_videos = _text(3, label="What the example's videos show", help_text="One a line.")
    example_references = _text(2, label="What its references show", help_text="One a line.")
    good = _text(2, label="Good examples", help_text=_EXAMPLES_HELP)
    bad = _text(6, label="Bad examples", help_text=_EXAMPLES_HELP)
    terms = _text(
        5,
        label="Consent text",
        help_text="Keep the grant of rights. What the page records is always added.",
    )
    note = _text(1, label="What changed")

    def text(self) -> InstructionText:
        values = self.cleaned_data
        return InstructionText(
            aim=values["aim"],
            rules=_lines(values["rules"]),
            advice=values["advice"],
            example_videos=_lines(values["example_videos"]),
            example_references=_lines(values.get("example_references", "")),
            example_captions=tuple(
                ExampleCaption(line.partition("|")[0], kind == "good", line.partition("|")[2])
                for kind in ("good", "bad")
                for line in _lines(values[kind])
            ),
            terms=values["terms"],
        ).checked()


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(str.strip, text.splitlines()))


def _as_fields(text: InstructionText) -> dict[str, Any]:
    def examples(good: bool) -> str:
        return "\n".join(f"{e.text} | {e.why}" for e in text.example_captions if e.good == good)

    return asdict(text) | {
        "rules": "\n".join(text.rules),
        "example_videos": "\n".join(text.example_videos),
        "example_references": "\n".join(text.example_references),
        "good": examples(True),
        "bad": examples(False),
    }


@collection_page()
@require_http_methods(["GET", "HEAD", "POST"])
def _instructions(request: CollectionRequest, pk: int) -> HttpResponse:
    campaign = get_object_or_404(request.collection.campaigns, pk=pk)
    history = list(instruction_history(campaign))
    asked = request.GET.get("version")
    shown = next((one for one in history if str(one.version) == asked), history[0])
    text, status = InstructionText.from_json(shown.content), 200
    initial = _as_fields(text) | {"based_on": history[0].version}
    sent = request.POST.copy()
    form = _Editor(sent or None, initial=initial)
    if not campaign.contrastive:
        del form.fields["example_references"]
    if form.is_valid():
        try:
            text = form.text()
            if "preview" not in sent:
                terms = {name: form.cleaned_data[name] for name in ("based_on", "note")}
                saved = revise_instructions(campaign, text, request.user, **terms)
                messages.success(request, f"Workers now get version {saved.version}.")
                return redirect("campaign-instructions", request.collection.pk, pk)
        except Conflict as error:
            # The editor keeps their text, reads the other's beside it, and may save again.
            history, status = list(instruction_history(campaign)), 409
            text = InstructionText.from_json(history[0].content)
            sent["based_on"] = str(history[0].version)
            form.add_error(None, str(error))
        except UserError as error:
            form.add_error(None, str(error))
    context = {"campaign": campaign, "form": form, "history": history, "shown": shown}
    context |= {"instructions": text, "conflict": status == 409}
    return render(request, "frontend/campaigns/instructions.html", context, status=status)


_ROUTE = "collections/<int:collection_id>/campaigns/<int:pk>/instructions/"

urlpatterns = [path(_ROUTE, _instructions, name="campaign-instructions")]
