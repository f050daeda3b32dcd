from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("collections/<int:collection_id>/releases/", HttpResponse, name="releases"),
    path("collections/<int:collection_id>/releases/<int:pk>/", HttpResponse, name="release"),
]
