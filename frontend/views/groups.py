from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("collections/<int:collection_id>/groups/", HttpResponse, name="groups"),
    path("collections/<int:collection_id>/groups/<int:pk>/", HttpResponse, name="group"),
]
