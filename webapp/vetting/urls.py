from django.urls import include, path

from skyglean.webapp.vetting import exchange, views

in_hunt = [
    path("", views.vetting_page, {"template": "vetting/single.html"}, name="vet"),
    path("grid/", views.vetting_page, {"template": "vetting/grid.html"}, name="grid"),
    path(
        "second-look/",
        views.vetting_page,
        {"template": "vetting/single.html", "lineup": "second-look"},
        name="second-look",
    ),
    path(
        "disputes/",
        views.vetting_page,
        {"template": "vetting/single.html", "lineup": "disputes"},
        name="disputes",
    ),
    path("hand/", exchange.hand, name="hand"),
    path("steps/", exchange.step, name="step"),
    path("skipped/return/", views.return_skipped, name="return-skipped"),
    path("cards/<int:row>", views.card, name="card"),
    path("similar/<int:row>", views.similar, name="similar"),
    path("candidates/<int:row>", views.candidate, name="candidate"),
]
urlpatterns = [path("hunts/<key>/", include(in_hunt))]
