from django.urls import include, path

from skyglean.webapp.classifiers import views

in_hunt = [
    path("models/", views.classifiers, name="classifiers"),
    path("models/train/", views.train, name="train"),
    path("models/<int:number>/", views.classifiers, name="classifier"),
    path("models/<int:number>/effects/", views.effects, name="effects"),
    path("models/<int:number>/score/", views.score, name="score"),
    path("models/<int:number>/apply/", views.apply, name="apply"),
    path("models/<int:number>/weights/", views.weights, name="weights"),
    path("completeness/", views.completeness, name="completeness"),
    path("implants/", views.upload_implants, name="upload-implants"),
]
urlpatterns = [path("hunts/<key>/", include(in_hunt))]
