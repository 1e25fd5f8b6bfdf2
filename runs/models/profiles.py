from django.conf import settings
from django.db import models

from heldout.suites.profiles import STORED_FIELDS, ProfileSpec


class Profile(models.Model):
    """The exact configuration of a run. Database triggers refuse every change and deletion."""

    id = models.CharField("ID", max_length=100, primary_key=True)
    model = models.CharField(max_length=200)
    provider = models.CharField(max_length=200, blank=True)
    harness = models.CharField(max_length=200, blank=True)
    harness_version = models.CharField(max_length=200, blank=True)
    reviewer = models.CharField(max_length=200, blank=True)
    # Private: only its hash is shown.
    instructions = models.TextField(blank=True)
    tools = models.JSONField(default=list, blank=True)
    settings = models.JSONField(default=dict, blank=True)
    limits = models.JSONField(default=dict, blank=True)
    # Null where absent, since SQLite adds any other column by copying the table without triggers.
    label = models.CharField(max_length=200, null=True, blank=True)  # noqa: DJ001
    # Private, since it would confirm a guess at the context.
    context_digest = models.CharField(max_length=64, null=True, blank=True)  # noqa: DJ001
    agent_archive = models.CharField(max_length=64, null=True, blank=True)  # noqa: DJ001
    mcp = models.BooleanField("MCP tools", null=True, blank=True)
    fingerprint = models.CharField(max_length=64, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.id

    @property
    def spec(self) -> ProfileSpec:
        """Not validated: a profile stays sound if the rules for new ones tighten."""
        stored = {name: getattr(self, name) for name in STORED_FIELDS}
        return ProfileSpec.model_construct(**stored)


class ProfileStanding(models.Model):
    """All that may change about a profile, kept apart so that the profile itself never does."""

    profile = models.OneToOneField(
        Profile, models.PROTECT, primary_key=True, related_name="standing"
    )
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="profiles"
    )
    # A retired profile keeps its results and its ID, and takes no new attempts.
    retired_at = models.DateTimeField(null=True, blank=True)
    retirement_reason = models.TextField(blank=True)
    # The names of the profile's fields that are no longer shown, because they held a secret.
    redacted = models.JSONField(default=list, blank=True)
    # Made by `--create` from all that tells configurations apart, so no former name leads to it.
    is_exact = models.BooleanField(default=False, editable=False)

    def __str__(self) -> str:
        return self.profile_id
