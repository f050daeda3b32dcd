"""The fields of a collection's data card."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from curation.core.card_fields import CardFields, card_values
from curation.services.collections.setup import describe_collection
from frontend.access import CollectionRequest, collection_page
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError

# Each section's title, by the field that begins it.
_SECTIONS = {
    "description": "What it is, and who made it",
    "license": "Licences",
    "sources": "Where it came from",
    "intended_use": "Uses and limits",
    "ethics": "Ethics",
}


class _CardForm(OptionsForm):
    declaration = CardFields

    def sections(self) -> list[tuple[str, list[Any]]]:
        sections: list[tuple[str, list[Any]]] = []
        for field in self:
            if field.name in _SECTIONS:
                sections.append((_SECTIONS[field.name], []))
            sections[-1][1].append(field)
        return sections


@collection_page()
@require_http_methods(["GET", "HEAD", "POST"])
def card(request: CollectionRequest) -> HttpResponse:
    collection, is_post = request.collection, request.method == "POST"
    form = _CardForm(request.POST if is_post else None, initial=card_values(collection))
    if is_post and form.is_valid():
        try:
            describe_collection(collection, **form.options())
            messages.success(request, "Saved. Later releases carry this on their data card.")
            return redirect("collection-card", collection.pk)
        except UserError as error:
            form.add_error(None, str(error))
    status = 400 if is_post else 200
    return render(request, "frontend/collections/card.html", {"form": form}, status=status)
