from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("", HttpResponse, name="collections"),
    path("collections/<int:collection_id>/", HttpResponse, name="collection"),
]
