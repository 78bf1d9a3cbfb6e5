from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job


def job_page(request: HttpRequest, key: str) -> HttpResponse:
    job = get_object_or_404(Job, pk=key, user=request.user)
    if job.state == Job.State.DONE:
        return redirect(job.result_url)
    return render(request, "jobs/job.html", {"job": job})


def status(request: HttpRequest, key: str) -> HttpResponse:
    job = get_object_or_404(Job, pk=key, user=request.user)
    if job.state == Job.State.DONE and "follow" in request.GET:
        return HttpResponseClientRedirect(job.result_url)
    return render(request, "jobs/status.html", {"job": job, "follow": "follow" in request.GET})


@require_POST
def retry(request: HttpRequest, key: str) -> HttpResponse:
    job = get_object_or_404(Job, pk=key, user=request.user)
    lifecycle.retry(job)
    return redirect(job)


@require_POST
def stop(request: HttpRequest, key: str) -> HttpResponse:
    job = get_object_or_404(Job, pk=key, user=request.user)
    lifecycle.stop(Job.objects.filter(pk=job.pk), "You stopped it.")
    return redirect(job)


@require_POST
def dismiss(request: HttpRequest, key: str) -> HttpResponse:
    get_object_or_404(Job, pk=key, user=request.user, state=Job.State.FAILED).delete()
    return redirect("home")
