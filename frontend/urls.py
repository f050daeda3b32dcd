from django.urls import URLPattern, URLResolver, include, path

from frontend.views.media import media

_AREAS = (
    "worker",  # First, since routes are tried in order and it gets the most requests.
    *("missing", "instructions", "rounds", "quality"),
    *("entry", "payments", "clusters", "machine_captions"),
    *("accounts", "collections", "videos", "groups", "jobs", "people"),
    *("campaigns", "review", "tuning", "audit", "releases", "training"),
)

urlpatterns: list[URLPattern | URLResolver] = [
    path("media/<int:expires>/<str:signature>/<path:name>", media, name="media"),
    *(path("", include(f"frontend.views.{area}")) for area in _AREAS),
]
