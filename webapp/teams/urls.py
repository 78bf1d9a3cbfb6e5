from django.urls import path

from skyglean.webapp.teams import views

urlpatterns = [
    path("datasets/<key>/team/", views.team, name="team"),
    path("hunts/<key>/comments/<int:row>", views.comments, name="comments"),
    path("join/<secret>/", views.join, name="join"),
]
