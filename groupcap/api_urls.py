"""Version 1 of the REST API."""

from django.urls import include, path

app_name = "v1"

_AREAS = (
    *("accounts.api.tokens", "curation.api.collections", "curation.api.people"),
    *("curation.api.videos", "curation.api.groups", "curation.api.jobs", "curation.api.review"),
    *("curation.api.tuning", "curation.api.audit", "curation.api.releases"),
    *("curation.api.missing", "annotation.api.rounds", "annotation.api.quality"),
    *("annotation.api.payments", "modeling.api.clusters", "modeling.api.machine_captions"),
    *("annotation.api.campaigns", "modeling.api.runs", "frontend.api_docs"),
)

urlpatterns = [path("", include(area)) for area in _AREAS]
