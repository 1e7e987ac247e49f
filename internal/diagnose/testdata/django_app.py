"""A Django site with the usual ways to turn a webhook away.

Usage: django_app.py HOST:PORT [debug]
"""

import sys

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET

settings.configure(
    DEBUG="debug" in sys.argv,
    SECRET_KEY="for tests only",
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    DATA_UPLOAD_MAX_MEMORY_SIZE=1000,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
)

from django.contrib.auth.decorators import login_required  # noqa: E402 (needs the settings)


def accept(request: HttpRequest) -> HttpResponse:
    return HttpResponse(str(len(request.body)))


def crash(request: HttpRequest) -> HttpResponse:
    raise KeyError("order")


urlpatterns = [
    path("hook/", csrf_exempt(accept)),
    path("protected/", accept),
    path("private/", csrf_exempt(login_required(accept))),
    path("page/", csrf_exempt(require_GET(accept))),
    path("crash/", csrf_exempt(crash)),
]

execute_from_command_line(["django", "runserver", "--noreload", sys.argv[1]])
