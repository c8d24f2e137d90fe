"""What only a codelet's owner may do: describe it, share it and delete it."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from cti.repository import codelets, models, sharing
from cti.web import access
from cti.web.forms.codelet_settings import SettingsForm


@require_http_methods(["GET", "HEAD", "POST"])
@access.signed_in
def page(request: HttpRequest, user: User, name: str) -> HttpResponse:
    row = _own(user, name)
    posted = (request.POST,) if request.method == "POST" else ()
    form = SettingsForm(row, *posted)
    if form.is_valid() and form.save():
        return redirect("codelet", name)
    context = {"row": row, "address": name, "form": form}
    return render(request, "codelet/settings.html", context, status=400 if posted else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@access.signed_in
def delete(request: HttpRequest, user: User, name: str) -> HttpResponse:
    row, is_posted = _own(user, name), request.method == "POST"
    if is_posted and request.POST.get("name", "").strip() == row.name:
        sharing.delete(user, row)
        return redirect("browse")
    context = {
        "row": row,
        "address": name,
        "is_mistyped": is_posted,
        "revisions": row.revisions.count(),
        "trials": models.Trial.objects.filter(revision__codelet=row).count(),
    }
    return render(request, "codelet/delete.html", context, status=400 if is_posted else 200)


def _own(user: User, name: str) -> models.Codelet:
    sharing.require_owner(user, row := codelets.find(user, name))
    return row
