"""Starting evaluations, and deciding on those that others ask for."""

import math
from typing import Any

from django import forms
from django.db.models import Q
from django.http import FileResponse
from django.utils.text import slugify

from heldout.evaluations.protocol import MOST_DOLLARS, MOST_REPEATS
from heldout.evaluations.site_profiles import ACCESS_SETTINGS, check_portable
from heldout.faults import counted
from heldout.suites.documents import check_document
from heldout.suites.profiles import ProfileSpec
from leaderboard.actions.action import Action, Call, Done
from leaderboard.actions.fields import ActionForm, PrivateNote, PrivateReason
from runs.artifacts.storage import open_bytes
from runs.evaluations import requests
from runs.evaluations.standing import estimate_of
from runs.models import Evaluation, Profile, Run
from runs.profiles.registry import register_profiles
from runs.suites.still_to_run import still_to_run
from tasks.models import SuiteVersion

Status = Evaluation.Status
_DECIDE = [requests.DECIDING_PERMISSION]
_START = ["runs.add_evaluation"]
_RUNS_IT = (
    "A runner of this suite runs it with your keys, which sends the tasks to the model's provider. "
    "The results are published as run by the owner."
)
# What a model gets if no profile is named to copy.
USUAL_SETUP = {"harness": "react", "tools": ["terminal", "editor"]}


def repeats_field() -> forms.IntegerField:
    return forms.IntegerField(
        min_value=1, max_value=MOST_REPEATS, initial=1, help_text="Attempts at each task."
    )


class BudgetForm(ActionForm):
    budget = forms.FloatField(
        label="Budget in dollars",
        required=False,
        min_value=0.01,
        max_value=MOST_DOLLARS,
        help_text="No model call starts once it is spent. Attempts that it stops stay ungraded.",
    )
    no_budget = forms.BooleanField(
        required=False, help_text="For a model with no price, such as one on your own machine."
    )
    repeats = repeats_field()

    def clean(self) -> dict[str, Any]:
        """An empty field is no choice to spend without a limit."""
        is_unlimited = self.cleaned_data.pop("no_budget", False)
        if is_unlimited:
            self.cleaned_data["budget"] = None
        elif "budget" not in self.errors and self.cleaned_data.get("budget") is None:
            self.add_error("budget", "Enter a budget, or tick “No budget”.")
        return self.cleaned_data


class ApprovalForm(BudgetForm):
    def fit(self, subject: Evaluation) -> None:
        self.initial["repeats"] = subject.repeats
        if estimate := estimate_of(subject):
            self.initial["budget"] = max(math.ceil(estimate.dollars * 1.5), 1)


@Action(
    "approve",
    "Approve",
    effect=[_RUNS_IT, "A new profile is registered now, and belongs to whoever asked."],
    rights=_DECIDE,
    applies=Q(status=Status.REQUESTED),
    form=ApprovalForm,
    tone="primary",
)
def approve(call: Call, evaluation: Evaluation, budget: float | None, repeats: int) -> Done:
    requests.approve(evaluation, budget, repeats)
    return Done("Approved. It is in the queue.")


@Action(
    "decline",
    "Decline",
    effect=["Nothing is run or registered, and an attached agent is deleted."],
    rights=_DECIDE,
    applies=Q(status=Status.REQUESTED),
    form=PrivateReason,
    tone="danger",
)
def decline(call: Call, evaluation: Evaluation, reason: str) -> Done:
    requests.decline(evaluation, reason)
    return Done("The request is declined.")


@Action(
    "cancel",
    "Cancel the evaluation",
    effect=[
        "Its runner stops within seconds, and nothing is published. If it has started, the "
        "profile's page counts it as cancelled. One that repeats does not run again."
    ],
    rights=_DECIDE,
    applies=Q(status__in=[Status.APPROVED, Status.RUNNING]),
    form=PrivateNote,
    tone="danger",
)
def cancel(call: Call, evaluation: Evaluation, reason: str) -> Done:
    requests.cancel(evaluation, reason)
    return Done("The evaluation is cancelled.")


@Action(
    "agent",
    "Download the agent",
    effect=["This is a stranger's code. Read it, and do not run it outside a sandbox."],
    rights=_DECIDE,
    applies=Q(agent__isnull=False),
)
def download_agent(call: Call, evaluation: Evaluation) -> Done:
    assert evaluation.agent
    file = open_bytes(evaluation.agent)
    return Done(
        download=FileResponse(file, as_attachment=True, filename=f"agent-{evaluation.agent}")
    )


def _active_profiles() -> Any:
    return Profile.objects.filter(standing__retired_at=None)


class RepeatingForm(BudgetForm):
    every_days = forms.IntegerField(
        label="Again every … days",
        required=False,
        min_value=1,
        max_value=365,
        help_text="Optional. Each time gets this budget, and runs the newest version.",
    )


class RegisteredProfileForm(RepeatingForm):
    profile = forms.ModelChoiceField(_active_profiles())
    field_order = ("profile",)


@Action(
    "evaluate",
    "Evaluate a profile",
    effect=[_RUNS_IT],
    rights=_START,
    applies=Q(is_open=True),
    form=RegisteredProfileForm,
    creates=True,
)
def evaluate(call: Call, version: SuiteVersion, profile: Profile, **terms: Any) -> Done:
    return Done("It is in the queue.", requests.start(call.actor, version, profile, **terms))


class NewModelForm(RepeatingForm):
    model = forms.CharField(max_length=200, help_text="As its provider's API names it.")
    provider = forms.CharField(max_length=200, help_text="Such as anthropic, openai or google.")
    like = forms.ModelChoiceField(
        _active_profiles(),
        label="Set up like",
        required=False,
        empty_label="react, with a terminal and an editor",
        help_text="The new profile gets this one's harness, instructions, tools and limits.",
    )
    field_order = ("model", "provider", "like")


@Action(
    "evaluate-model",
    "Evaluate a new model",
    effect=["Registers a profile for the model.", _RUNS_IT],
    rights=[*_START, "runs.add_profile"],
    applies=Q(is_open=True),
    form=NewModelForm,
    creates=True,
)
def evaluate_model(
    call: Call, version: SuiteVersion, model: str, provider: str, like: Profile | None, **terms: Any
) -> Done:
    setup: dict[str, Any] = like.spec.stated() if like else dict(USUAL_SETUP)
    settings = setup.get("settings", {})
    setup["settings"] = {key: it for key, it in settings.items() if key not in ACCESS_SETTINGS}
    name = "-".join(filter(None, [model, setup.get("harness"), setup.get("label")]))
    named = {"id": slugify(name.replace(".", "-").replace("/", "-"))[:100], "model": model}
    spec = check_document(setup | named | {"provider": provider}, ProfileSpec, "The new profile")
    check_portable(spec)
    register_profiles([spec])
    evaluation = requests.start(call.actor, version, Profile.objects.get(pk=spec.id), **terms)
    return Done(f"The profile {spec.id} is in the queue.", evaluation)


class MissingForm(BudgetForm):
    profiles = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    field_order = ("profiles",)

    def fit(self, subject: SuiteVersion) -> None:
        queued = subject.evaluations.filter(status__in=Evaluation.OPEN, only_missing=True)
        busy = set(queued.values_list("profile", flat=True))
        lacking = still_to_run(subject).profiles
        choices = [
            (profile, f"{profile}: {counted(len(keys), 'task')}")
            for profile, keys in lacking.items()
            if keys and profile not in busy
        ]
        self.set_choices("profiles", choices)
        self.fields["budget"].label = "Budget for each, in dollars"
        if not choices:
            self.fields["profiles"].help_text = "No profile lacks a task that is not yet queued."
        # Others' profiles may need a harness that only they have.
        own = Run.objects.filter(entry__version__suite=subject.suite_id, upload__by_owner=True)
        self.initial["profiles"] = list(own.values_list("entry__profile", flat=True).distinct())


@Action(
    "evaluate-missing",
    "Run what is missing",
    effect=["Each profile runs only the tasks at which it has no result here.", _RUNS_IT],
    rights=_START,
    applies=Q(is_open=True),
    form=MissingForm,
    creates=True,
)
def evaluate_missing(call: Call, version: SuiteVersion, profiles: list[str], **terms: Any) -> Done:
    started = [
        requests.start(call.actor, version, profile, only_missing=True, **terms)
        for profile in Profile.objects.filter(pk__in=profiles)
    ]
    return Done(f"Queued {counted(len(started), 'evaluation')}.", started[0])


WAYS_TO_START = (evaluate_model, evaluate, evaluate_missing)
