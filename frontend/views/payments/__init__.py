"""A paid campaign's pages: its terms, its workers' pay and its ledger. For owners only."""

from django.urls import path

from frontend.views.payments import actions, batches, pages, terms

__all__ = ["urlpatterns"]

_CAMPAIGNS = "collections/<int:collection_id>/campaigns/"
_PAY = _CAMPAIGNS + "<int:campaign_id>/pay/"

urlpatterns = [
    path(_PAY, pages.pay, name="pay"),
    path(_PAY + "terms/", terms.edit, name="pay-terms"),
    path(_PAY + "ledger/", pages.ledger_lines, name="pay-ledger"),
    path(_PAY + "visits/<int:visit_id>/", pages.visit, name="pay-visit"),
    path(_PAY + "sheets/<int:number>/", pages.sheet, name="pay-sheet"),
    path(_PAY + "act/", actions.act, name="pay-act"),
    path(_CAMPAIGNS + "import/", batches.import_batch, name="mturk-import"),
    path(_CAMPAIGNS + "workers/<slug:pseudonym>/erase/", actions.erase, name="worker-erase"),
]
