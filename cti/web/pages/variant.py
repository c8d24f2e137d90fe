"""Handing in a variant. The form is on the codelet's page, and here when it needs mending."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from cti.errors import InputError
from cti.repository import codelets, variants
from cti.web import access
from cti.web.forms.variant import VariantForm
from cti.workflows.jobs import queueing
from cti.workflows.subject import Subject, opened


@require_http_methods(["GET", "HEAD", "POST"])
@access.signed_in
def page(request: HttpRequest, user: User, name: str) -> HttpResponse:
    with opened(codelets.find(user, name)) as subject:
        return _page(request, user, name, subject)


def _page(request: HttpRequest, user: User, name: str, subject: Subject) -> HttpResponse:
    if not variants.may_add(user, subject.row):
        raise PermissionDenied
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    form = VariantForm(subject.codelet, *posted, device=request.GET.get("device", ""))
    if form.is_valid():
        try:
            variant, device = form.variant(user.username), form.cleaned_data["device"]
            return redirect("job", queueing.try_variant(user, subject, variant, device).id)
        except InputError as error:
            form.refuse(str(error))
    context = {"form": form, "address": name, "had_files": request.FILES}
    return render(request, "variant.html", context, status=400 if posted else 200)
