"""The routes. A codelet's name may be OWNER/NAME, so nothing follows one in a page's path."""

from django.urls import path

from cti.web.api import api
from cti.web.pages import (
    accounts,
    browse,
    clusters,
    codelet,
    errors,
    jobs,
    programs,
    service,
    submit,
    variant,
)

urlpatterns = [
    path("", browse.page, name="browse"),
    path("codelets/<path:name>/", codelet.page, name="codelet"),
    path("patches/<path:name>.patch", codelet.patch, name="patch"),
    path("files/<path:name>", codelet.file, name="file"),
    path("variants/<path:name>/", variant.page, name="variant"),
    path("programs/", programs.listing, name="programs"),
    path("programs/<int:key>/", programs.page, name="program"),
    path("programs/<int:key>.patch", programs.patch, name="program-patch"),
    path("clusters/", clusters.page, name="clusters"),
    path("submit/", submit.page, name="submit"),
    path("jobs/", jobs.listing, name="jobs"),
    path("jobs/new/", jobs.start, name="start-job"),
    path("jobs/<int:key>/", jobs.page, name="job"),
    path("jobs/<int:key>/cancel/", jobs.cancel, name="cancel-job"),
    path("sign-in/", accounts.sign_in, name="sign-in"),
    path("sign-out/", accounts.sign_out, name="sign-out"),
    path("health/", service.health, name="health"),
    path("api/docs", service.api_docs, name="api-docs"),
    path("api/v1/docs", service.api_docs),
    path("api/v1/", api.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.fault
