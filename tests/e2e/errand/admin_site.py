"""Django's admin on port 8003, behind a password and a one-time code. With the argument `code`, it prints the code."""

import sys
from wsgiref.simple_server import make_server

import django
from django.conf import settings
from django_otp.oath import totp

KEY = b"12345678901234567890"
if sys.argv[1:] == ["code"]:
    print(f"{totp(KEY):06}", end="")
    sys.exit()

APPS = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]
PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "/tmp/admin.db"}},
    INSTALLED_APPS=[*(f"django.contrib.{app}" for app in APPS), "django_otp", "django_otp.plugins.otp_totp"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django_otp.middleware.OTPMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": PROCESSORS},
        }
    ],
)
django.setup()


def serve():
    from socketserver import ThreadingMixIn
    from wsgiref.simple_server import WSGIServer

    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponse
    from django.urls import path
    from django_otp.admin import OTPAdminSite

    @admin.action(description="Export report")
    def export(_admin, _request, users):
        rows = "".join(f"{user.username},{user.email}\n" for user in users)
        headers = {"Content-Disposition": 'attachment; filename="Q3 report.csv"'}
        return HttpResponse(rows, content_type="text/csv", headers=headers)

    class Site(OTPAdminSite):
        def login(self, request, extra_context=None):
            """Chromium drops the keys that come before a page has been painted, so the title tells when that is."""
            response = super().login(request, extra_context)
            if response.status_code == 200:
                retitle = f"() => document.title = 'Log in, step {2 if request.POST else 1}'"
                script = f"new PerformanceObserver({retitle}).observe({{type: 'paint', buffered: true}})"
                response.render().write(f"<script>{script}</script>")
            return response

    site = Site()
    site.register(User, actions=[export])
    urlpatterns.append(path("admin/", site.urls))
    call_command("migrate", verbosity=0)
    user = User.objects.create_superuser("robin", "robin@example.com", "hunter2-xyzzy")
    user.totpdevice_set.create(name="phone", key=KEY.hex(), tolerance=5)
    server = type("Server", (ThreadingMixIn, WSGIServer), {})
    make_server("127.0.0.1", 8003, StaticFilesHandler(get_wsgi_application()), server).serve_forever()


urlpatterns = []
serve()
