"""Asking the owner to run a profile, and following the request. It shows no verdict and no task."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from heldout.faults import Refused
from heldout.limits import MOST_AGENT_BYTES
from heldout.suites.profiles import ProfileSpec
from leaderboard.actions.evaluation_actions import USUAL_SETUP, repeats_field
from leaderboard.actions.profile_form import ProfileForm
from leaderboard.portal.private_pages import Refusal, form_page, page_of, signed_in
from runs.access.visibility import suites_entrusted_to
from runs.artifacts.storage import StoreUnavailable
from runs.evaluations import requests
from runs.evaluations.standing import Tally, Wait, place_of, tally_of, why_waiting
from runs.models import Evaluation

KINDS = {"agent": "Your own agent", "model": "A model", "registered": "A registered profile"}
HARNESSES = ("react", "direct", "claude-code", "codex", "gemini-cli", "opencode", "pi")


@dataclass(frozen=True)
class Progress:
    """All that a requester is told of an evaluation that is under way."""

    evaluation: Evaluation
    waits_for: Wait | None
    place: int | None
    tally: Tally

    @property
    def is_live(self) -> bool:
        return self.evaluation.is_open or self.evaluation.state == "publishing"


def progress_of(evaluation: Evaluation, user: User) -> Progress:
    tally = tally_of(evaluation, is_exact=user.is_staff)
    return Progress(evaluation, why_waiting(evaluation), place_of(evaluation), tally)


class RequestForm(forms.Form):
    def __init__(self, user: User, slug: str, *sent: Any) -> None:
        super().__init__(*sent)
        # An unlisted suite is offered only to someone who came with its address.
        is_known = Q(visibility="public") | Q(suite__in=suites_entrusted_to(user))
        self.versions = requests.versions_to_ask_of(user).filter(is_known | Q(suite__slug=slug))
        first = self.versions.filter(suite__slug=slug).last() or self.versions.last()
        self.fields = {
            "version": forms.ModelChoiceField(self.versions, label="Suite", initial=first),
            **self.own_fields(user),
            "repeats": repeats_field(),
        }

    def own_fields(self, user: User) -> dict[str, forms.Field]:
        is_free = Q(standing__owner=None) | Q(standing__owner=user)
        offered = requests.profiles_to_ask_for(user).filter(is_free)
        return {"profile": forms.ModelChoiceField(offered.filter(standing__retired_at=None))}

    def profile_asked_for(self) -> str | ProfileSpec:
        return str(self.cleaned_data["profile"].pk)


class ModelRequestForm(RequestForm, ProfileForm):
    def own_fields(self, user: User) -> dict[str, forms.Field]:
        harness = forms.ChoiceField(
            choices=[(name, name) for name in HARNESSES],
            help_text="react is a plain loop with a terminal and an editor. direct is one call.",
        )
        return {**self.model_fields(), "harness": harness, **self.kept("settings", "instructions")}

    def model_fields(self) -> dict[str, forms.Field]:
        self.fields["id"].label = "ID of the new profile"
        self.fields["model"].help_text = "As its provider’s API names it."
        self.fields["provider"].required = True
        self.fields["provider"].help_text = "Such as anthropic, openai or google."
        return self.kept("id", "model", "provider")

    def kept(self, *names: str) -> dict[str, forms.Field]:
        return {name: self.fields[name] for name in names}

    def profile_asked_for(self) -> str | ProfileSpec:
        is_usual = self.spec.harness == USUAL_SETUP["harness"]
        return self.spec.model_copy(update=USUAL_SETUP if is_usual else {})


class AgentRequestForm(ModelRequestForm):
    file_limit = MOST_AGENT_BYTES

    def own_fields(self, user: User) -> dict[str, forms.Field]:
        return {
            **self.model_fields(),
            "harness": forms.CharField(label="Name of your agent", help_text="Boards show it."),
            "agent": forms.FileField(
                label="Archive",
                help_text=f"A .zip or .tar.gz of up to {MOST_AGENT_BYTES // 2**20} MB.",
            ),
            "command": forms.CharField(
                initial='python "$AGENT_FILES/agent.py"', help_text="A shell starts it with this."
            ),
        }

    def clean(self) -> dict[str, Any]:
        if command := self.cleaned_data.get("command"):
            self.cleaned_data["settings"] = {"command": command}
        return super().clean()

    def add_error(self, field: str | None, error: Any) -> None:
        super().add_error("command" if field == "settings" else field, error)

    def profile_asked_for(self) -> str | ProfileSpec:
        return self.spec


_FORMS = {"agent": AgentRequestForm, "model": ModelRequestForm, "registered": RequestForm}


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def ask(request: HttpRequest, user: User) -> HttpResponse:
    kind = chosen if (chosen := request.GET.get("kind", "")) in KINDS else "agent"
    slug = request.GET.get("suite", "").replace("\0", "")
    sent = (request.POST, request.FILES) if request.method == "POST" else ()
    form = _FORMS[kind](user, slug, *sent)
    refusal: Refusal | None = None
    if form.is_valid():
        given, profile = form.cleaned_data, form.profile_asked_for()
        try:
            asked = requests.ask(
                user, given["version"], profile, given["repeats"], given.get("agent")
            )
        except (Refused, StoreUnavailable) as refused:
            refusal = refused
        else:
            return redirect("evaluation", asked.evaluation.public_id)
    page = "portal/evaluation_request.html"
    return form_page(request, page, form, refusal, kinds=KINDS, kind=kind, slug=slug)


@signed_in
@require_safe
def evaluation_list(request: HttpRequest, user: User) -> HttpResponse:
    own = requests.evaluations_visible_to(user).filter(requester=user).order_by("-pk")
    return render(request, "portal/evaluations.html", {"page": page_of(request, own)})


@signed_in
@require_safe
def evaluation_page(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    evaluation = _find(user, public_id)
    context = {"progress": progress_of(evaluation, user), "is_own": evaluation.requester == user}
    return render(request, "portal/evaluation.html", {"evaluation": evaluation, **context})


@signed_in
@require_safe
def evaluation_status(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    evaluation = _find(user, public_id)
    html = render_to_string(
        "portal/evaluation_progress.html", {"progress": progress_of(evaluation, user)}
    )
    return JsonResponse({"state": evaluation.state, "html": html})


@signed_in
@require_POST
def cancel(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    evaluation = get_object_or_404(user.evaluations.all(), public_id=public_id)
    if evaluation.status != Evaluation.Status.CANCELLED:
        requests.cancel(evaluation)
    messages.success(request, "The evaluation is cancelled.")
    return redirect("evaluation", public_id)


def _find(user: User, public_id: UUID) -> Evaluation:
    return get_object_or_404(requests.evaluations_visible_to(user), public_id=public_id)
