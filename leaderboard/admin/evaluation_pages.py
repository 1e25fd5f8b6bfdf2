"""The menu's “Evaluations”: requests to run a profile, and the runners that take them."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.timesince import timesince

from heldout.boards.notation import dollars
from heldout.credentials import mask
from leaderboard.actions import evaluation_actions
from leaderboard.admin.display import NOTHING, OPERATOR, badge, lines, pairs, verbatim
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from leaderboard.portal.own_evaluations import progress_of
from leaderboard.portal.private_pages import is_owner
from runs.evaluations.requests import DECIDING_PERMISSION
from runs.evaluations.standing import estimate_of, is_in_touch, is_stuck, plan_of
from runs.models import Evaluation, Runner


@admin.register(Evaluation, site=site)
class EvaluationAdmin(ReadingAdmin):
    row_actions = (
        evaluation_actions.approve,
        evaluation_actions.decline,
        evaluation_actions.cancel,
        evaluation_actions.download_agent,
    )
    briefing = "admin/heldout/evaluation.html"
    list_display = ("what", "standing", "version", "asked_by", "attempts", "cost", "created_at")
    list_filter = ("status",)
    list_select_related = ("version__suite", "requester", "profile", "upload", "runner")
    ordering = ("-pk",)
    fields = (
        *("profile", "its_model", "harness", "its_settings", "instructions", "agent_digest"),
        *("repeats", "again", "runner", "upload", "created_at", "started_at", "ended_at"),
    )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Whoever decides must see the command and the settings that would run."""
        if is_owner(request.user):
            return self.fields
        decides = request.user.has_perm(DECIDING_PERMISSION)
        withheld = ("instructions",) if decides else ("instructions", "its_settings")
        return [name for name in self.fields if name not in withheld]

    def heading(self, row: Evaluation) -> str:
        return f"Evaluation of {row.spec.id}"

    def briefing_context(self, request: HttpRequest, row: Evaluation) -> dict[str, Any]:
        is_undecided = row.status == Evaluation.Status.REQUESTED
        return {
            "state": self.standing(row),
            "sender": self.asked_by(row),
            "progress": progress_of(row, cast(User, request.user)),
            "tasks": len(plan_of(row).keys) if is_undecided else None,
            "estimate": estimate_of(row) if is_undecided else None,
            "runners": [_contact(each) for each in row.version.suite.runners.order_by("name")],
            "may_read_errors": is_owner(request.user),
        }

    @admin.display(description="profile")
    def what(self, row: Evaluation) -> str:
        return row.spec.id

    @admin.display(description="status", ordering="status")
    def standing(self, row: Evaluation) -> str:
        return badge("Stuck" if is_stuck(row) else row.state.capitalize())

    def asked_by(self, row: Evaluation) -> str:
        return str(row.requester or OPERATOR)

    def attempts(self, row: Evaluation) -> str:
        return f"{row.done:,} of {row.total:,}" if row.total else NOTHING

    @admin.display(description="spent")
    def cost(self, row: Evaluation) -> str:
        return NOTHING if row.spent is None else dollars(row.spent)

    @admin.display(description="model")
    def its_model(self, row: Evaluation) -> str:
        return f"{row.shown.model}, from {row.shown.provider or 'no stated provider'}"

    def harness(self, row: Evaluation) -> str:
        name = " ".join(filter(None, [row.shown.harness, row.spec.harness_version]))
        return lines(filter(None, [name, ", ".join(row.spec.tools)]))

    @admin.display(description="settings and limits")
    def its_settings(self, row: Evaluation) -> str:
        """A registered profile may have private settings, which its own page guards."""
        is_own_words = row.profile is None or row.spec.agent_archive
        return pairs(mask(row.spec.settings | row.spec.limits).items()) if is_own_words else NOTHING

    def instructions(self, row: Evaluation) -> str:
        return verbatim(row.spec.instructions) if row.profile is None else NOTHING

    @admin.display(description="agent's SHA-256")
    def agent_digest(self, row: Evaluation) -> str:
        return row.spec.agent_archive or NOTHING

    def again(self, row: Evaluation) -> str:
        return f"Every {row.every_days} days" if row.every_days else "No"


@admin.register(Runner, site=site)
class RunnerAdmin(ReadingAdmin):
    list_display = ("name", "suite", "state", "last_contact", "working_on")
    list_select_related = ("suite",)
    ordering = ("-last_contact",)
    fields = ("state", "suite", "last_contact", "working_on", "token")

    @admin.display(description="status")
    def state(self, runner: Runner) -> str:
        return badge("Active" if is_in_touch(runner) else "Away")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Runner]:
        own = Evaluation.objects.filter(runner=OuterRef("pk"), status=Evaluation.Status.RUNNING)
        runners: QuerySet[Runner] = super().get_queryset(request)
        return runners.annotate(running=Subquery(own.values("profile")[:1]))

    def working_on(self, runner: Any) -> str:
        return runner.running or NOTHING


def _contact(runner: Runner) -> str:
    is_here = is_in_touch(runner)
    return (
        f"{runner}: {'in touch' if is_here else f'last heard {timesince(runner.last_contact)} ago'}"
    )
