from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("groupcap.api_urls")),
    path("", include("groupcap.health")),
    path("", include("frontend.urls")),
]
