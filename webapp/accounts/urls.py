from django.contrib.auth.views import LogoutView
from django.urls import path

from skyglean.webapp.accounts import views

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("account/", views.account, name="account"),
    path("reset/<secret>/", views.reset_password, name="reset"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
]
