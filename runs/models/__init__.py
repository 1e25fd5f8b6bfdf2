from runs.models.access import Grant, Invitation, ProfileRequest, RequestStatus, ShareLink, Token
from runs.models.catalogue import EntryPrice, ModelCard
from runs.models.corrections import CheatDismissal, Dismissal, Effect, OwnCause, SupportingFile
from runs.models.evaluations import Evaluation, Runner
from runs.models.journal import JournalLine
from runs.models.notifications import Notification, Recipient
from runs.models.profiles import Profile, ProfileStanding
from runs.models.results import Attempt, EarlierTotals, Entry, Holding, Redaction, Run
from runs.models.traces import StoredTrace, TraceDigest, TraceIndex
from runs.models.uploads import Artifact, Proposal, Upload

__all__ = [
    "Artifact",
    "Attempt",
    "CheatDismissal",
    "Dismissal",
    "EarlierTotals",
    "Effect",
    "Entry",
    "EntryPrice",
    "Evaluation",
    "Grant",
    "Holding",
    "Invitation",
    "JournalLine",
    "ModelCard",
    "Notification",
    "OwnCause",
    "Profile",
    "ProfileRequest",
    "ProfileStanding",
    "Proposal",
    "Recipient",
    "Redaction",
    "RequestStatus",
    "Run",
    "Runner",
    "ShareLink",
    "StoredTrace",
    "SupportingFile",
    "Token",
    "TraceDigest",
    "TraceIndex",
    "Upload",
]
