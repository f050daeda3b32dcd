from django.http import HttpResponse
from django.urls import path

urlpatterns = [path("collections/<int:collection_id>/", HttpResponse, name="collection")]
