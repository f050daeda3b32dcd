from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("collections/<int:collection_id>/videos/", HttpResponse, name="videos"),
    path("collections/<int:collection_id>/videos/<int:pk>/", HttpResponse, name="video"),
]
