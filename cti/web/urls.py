"""The routes. A codelet's name may be OWNER/NAME, so nothing follows one in a page's path."""

from django.urls import path

from cti.web.api import api
from cti.web.pages import (
    account,
    browse,
    clusters,
    codelet,
    codelet_settings,
    compare,
    downloads,
    errors,
    explore,
    jobs,
    portability,
    programs,
    revisions,
    service,
    signing_in,
    submit,
    variant,
    workers,
)

urlpatterns = [
    path("", browse.page, name="browse"),
    path("codelets/<path:name>/", codelet.page, name="codelet"),
    path("revisions/<path:name>/", revisions.page, name="revisions"),
    path("portability/<path:name>/", portability.page, name="portability"),
    path("settings/<path:name>/", codelet_settings.page, name="settings"),
    path("delete/<path:name>/", codelet_settings.delete, name="delete"),
    path("compare/trials/", compare.two_trials, name="compare-trials"),
    path("compare/codelets/", compare.two_codelets, name="compare-codelets"),
    path("patches/<path:name>.patch", downloads.patch, name="patch"),
    path("archives/<path:name>.zip", downloads.archive, name="archive"),
    path("files/<path:name>", downloads.file, name="file"),
    path("results/<path:name>", downloads.results, name="results"),
    path("variants/<path:name>/", variant.page, name="variant"),
    path("programs/", programs.listing, name="programs"),
    path("programs/<int:key>/", programs.page, name="program"),
    path("programs/<int:key>.patch", programs.patch, name="program-patch"),
    path("clusters/", clusters.page, name="clusters"),
    path("plot/", explore.page, name="plot"),
    path("submit/", submit.page, name="submit"),
    path("jobs/", jobs.listing, name="jobs"),
    path("jobs/new/", jobs.start, name="start-job"),
    path("jobs/<int:key>/", jobs.page, name="job"),
    path("jobs/<int:key>/cancel/", jobs.cancel, name="cancel-job"),
    path("jobs/<int:key>/retry/", jobs.retry, name="retry-job"),
    path("workers/", workers.page, name="workers"),
    path("account/", account.page, name="account"),
    path("account/password/", account.password, name="password"),
    path("account/tokens/", account.make_token, name="make-token"),
    path("account/tokens/<int:key>/revoke/", account.revoke_token, name="revoke-token"),
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-out/", signing_in.sign_out, name="sign-out"),
    path("health/", service.health, name="health"),
    path("api/docs", service.api_docs, name="api-docs"),
    path("api/v1/docs", service.api_docs),
    path("api/v1/", api.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.fault
