"""A board made from files alone: the site's own steps, with memory in place of its database."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from heldout.boards.analysis.settings import public_details
from heldout.boards.answer_keys import totals_by_answer_key
from heldout.boards.assemble import BoardParts
from heldout.boards.tasks import TaskFacts, public_tasks
from heldout.boards.totals import Attempts, in_counting_order, total_cells
from heldout.boards.values import OPERATOR, ProfileDetails, Provenance, PublicProfile, SetAside
from heldout.faults import Refused
from heldout.formats.options import Options
from heldout.ingest.additions import AddedCounts, Addition, Destination, find_additions
from heldout.ingest.asking import QUESTION, InDoubt
from heldout.ingest.ledger import NEW, AttemptBatch, Holding, Ledger, Origin
from heldout.ingest.staging import Stage
from heldout.suites.attribution import Attribution, KnownProfile
from heldout.suites.conditions import RanWith, mixed_conditions, refuse_other_code
from heldout.suites.manifest import Manifest, TaskSpec
from heldout.suites.profiles import ProfileSpec
from heldout.suites.results_folder import read_description
from heldout.suites.terms import SuiteTerms, active_tasks

UNANSWERED = f"{QUESTION} Give `same_run=True` or `same_run=False`."


@dataclass
class _LocalEntry:
    """One profile's attempts so far."""

    known: Ledger = field(default_factory=Ledger.empty)
    runs: int = 0

    def add(self, addition: Addition, origin: Origin, name: str) -> None:
        known, sifted, fresh = self.known.attempts, addition.sifted, addition.fresh
        known.attempts[sifted.filled_rows] = sifted.filled.attempts
        named, ids = sifted.gained_ids()
        known.ids[named] = ids
        fresh.attempts["upload"] = origin.upload
        rows = sifted.rows.copy()
        rows[rows == NEW] = len(known) + np.arange(len(fresh))
        holdings = [*self.known.holdings, Holding(origin, name, sifted.sent, rows)]
        counts = np.ones(len(known) + len(fresh), bool)
        self.known = Ledger(AttemptBatch.join([known, fresh]), counts, ~counts, holdings)
        self.runs += len(fresh.rows_by_label().keys() - sifted.continued_rows().keys())

    def attempts(self) -> Attempts:
        return in_counting_order(self.known.attempts.attempts)

    def ledger_for(self, batch: AttemptBatch) -> Ledger:
        return self.known

    def ledger(self) -> Ledger:
        return self.known


class LocalSuite:
    """Takes files as `heldout ingest` would, one after another."""

    def __init__(
        self,
        manifest: Manifest | None,
        profiles: Sequence[ProfileSpec] | None,
        numbers: dict[str, int] | None = None,
    ) -> None:
        """What is None is made from the files, as by `--create`.

        Suites that share one dict of task `numbers`, by key, end up with the same tasks.
        """
        self._manifest = manifest
        self._terms = SuiteTerms.of_manifest(manifest) if manifest else SuiteTerms()
        self._creates_profiles = profiles is None
        self._profiles = {spec.id: spec for spec in profiles or ()}
        self._entries: dict[str, _LocalEntry] = {}
        self._numbers = {} if numbers is None else numbers
        self._profiles_with: dict[str, list[str]] = {}
        self._ran_with: dict[str, RanWith] = defaultdict(RanWith)
        self._files = self._revision = 0
        self._number(list(self._terms.keys or ()))

    def add(self, path: Path, options: Options, same_run: bool | None = None) -> list[str]:
        """Returns the file's warnings. `same_run` is the answer if it could be a copy or new."""
        try:
            return self._add(path, options)
        except InDoubt as doubt:
            if same_run is None:
                raise Refused(UNANSWERED, doubt.faults, doubt.more, doubt.code) from None
            others = [] if same_run else doubt.uploads
            return self._add(path, replace(options, same_run=same_run, other_than=others))

    def _add(self, path: Path, options: Options) -> list[str]:
        creates = self._creates_profiles
        known = (
            KnownProfile(spec.id, spec.model, spec.harness, spec.fingerprint, is_exact=creates)
            for spec in self._profiles.values()
        )
        # A profile that is made from a file lacks the settings that its fingerprint covers.
        attribution = Attribution(options, known, create=creates, checks_fingerprints=not creates)
        if creates and (ran := read_description(path)):
            attribution.offer(ran.profiles)
        stage = Stage(str(path), self._terms, options.for_path(path), attribution)
        with stage.read(path):
            refuse_other_code(str(path), stage.checker.ran_with, self._ran_with)
            self._number(list(stage.checker.keys))
            # No artifact's hash is needed: the same bytes are the same rows in the same order.
            number = self._files + 1
            origin = Origin(number, number, "", options.run, options.same_run, options.other_than)
            to = Destination(self._terms, self._numbers, origin, self._entries, self._profiles_with)
            additions = list(find_additions(stage, to, counts := AddedCounts()))
        self._profiles |= attribution.new_profiles
        self._files += 1
        self._revision += any(addition.changes_board for addition in additions)
        for addition in additions:
            entry = self._entries.setdefault(addition.profile_id, _LocalEntry())
            entry.add(addition, origin, path.name)
            for digest in addition.content_hashes.values():
                self._profiles_with.setdefault(digest, []).append(addition.profile_id)
        for profile, own in stage.checker.ran_with.items():
            self._ran_with[profile] |= own
        mixed = mixed_conditions(stage.checker.ran_with, self._ran_with)
        return [*mixed, *stage.reading.warnings, *counts.warnings]

    def parts(self) -> BoardParts:
        manifest = self._manifest or Manifest(
            slug="results", title="Results", tasks=[TaskSpec(key=key) for key in self._numbers]
        )
        rules, active = manifest.rules, active_tasks(manifest)
        attempts = {profile: entry.attempts() for profile, entry in self._entries.items()}
        answers = {
            self._numbers[task.key]: self._terms.answers[task.key]
            for task in active
            if task.answers
        }

        def attempts_at(tasks: list[int]) -> dict[str, Attempts]:
            return {each: own[np.isin(own["task"], tasks)] for each, own in attempts.items()}

        return BoardParts(
            slug=manifest.slug,
            suite=manifest,
            version=manifest.version,
            versions=[manifest.version],
            revision=self._revision,
            tasks=public_tasks(map(self._facts, active), rules),
            set_aside=SetAside(pending=len(manifest.tasks) - len(active), retired=()),
            totals={profile: total_cells(own, rules) for profile, own in attempts.items()},
            profiles={profile: _public(self._profiles[profile]) for profile in attempts},
            provenance={
                profile: Provenance(
                    (OPERATOR,),
                    entry.runs,
                    owner_runs=entry.runs,
                    mixed_conditions=self._ran_with[profile].is_mixed,
                )
                for profile, entry in self._entries.items()
            },
            by_answer_key=totals_by_answer_key(answers, attempts_at, rules),
        )

    def details(self) -> dict[str, ProfileDetails]:
        return {spec.id: public_details(spec) for spec in self._profiles.values()}

    def _number(self, keys: list[str]) -> None:
        for key in keys:
            self._numbers.setdefault(key, len(self._numbers) + 1)

    def _facts(self, task: TaskSpec) -> TaskFacts:
        """Whoever has the files knows the keys, and no site has dealt IDs for them."""
        return TaskFacts(
            number=self._numbers[task.key],
            public_id=task.id or task.key,
            key=task.key,
            category=task.category,
            group=task.group,
            declared=task.calibration.model_dump(exclude_none=True),
            shown={},
            has_answers=bool(task.answers),
        )


def _public(spec: ProfileSpec) -> PublicProfile:
    return PublicProfile(
        id=spec.id,
        model=spec.model,
        provider=spec.provider,
        harness=spec.harness,
        harness_version=spec.harness_version,
        reviewer=spec.reviewer,
        retired=False,
        label=spec.label,
    )
