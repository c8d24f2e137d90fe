"""Submitting a codelet: pasted source, a source file, or an archive."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from cti.web import access
from cti.web.forms.submission import Submission


@require_http_methods(["GET", "HEAD", "POST"])
@access.signed_in
def page(request: HttpRequest, user: User) -> HttpResponse:
    if request.method != "POST":
        return render(request, "submit.html", {"form": Submission(user)})
    form = Submission(user, request.POST, request.FILES)
    if form.is_valid() and (job := form.submit()):
        return redirect("job", job.id)
    return render(request, "submit.html", {"form": form, "had_files": request.FILES}, status=400)
