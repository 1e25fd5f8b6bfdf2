import json

import pytest

from heldout.formats.records import Cause, Outcome, Reason
from heldout.formats.scales import Scale
from tests.formats.bundling import as_gzip, as_zip
from tests.formats.harnesses.samples.harbor import SAMPLES, job, raised, span, summary, trial
from tests.formats.harnesses.samples.reports import junit


def test_a_job_gives_outcomes_usage_and_both_headlines(reader):
    passed, failed, ungraded = reader.records(as_zip(SAMPLES["job"]))
    assert (passed.task, passed.outcome, passed.run) == ("mend-fence", Outcome.PASSED, "job-1")
    assert passed.configuration.described_name == "heron via loom 1.4 (acme)"
    assert (passed.total_tokens, passed.cached_tokens, passed.cost_usd) == (110, 40, 0.5)
    assert (passed.wall_seconds, passed.turns) == (120, 3)
    assert (failed.outcome, failed.cause) == (Outcome.FAILED, Cause.TIMEOUT)
    assert (ungraded.outcome, ungraded.reason) == (Outcome.UNGRADED, Reason.GRADER)
    (warning,) = reader.reading.warnings
    assert "33.3%, and the pass rate here is 50.0%: it counts 1 ungraded trial as" in warning


def test_a_reward_stands_after_an_exception_unless_harbor_voids_it(reader):
    error = raised("ApiRateLimitError")
    (kept,) = reader.records(trial(1, exception_info=error))
    (void,) = reader.records(trial(1, exception_info=error, reward_valid=False))
    assert kept.outcome is Outcome.PASSED
    assert (void.outcome, void.reason, void.score) == (Outcome.UNGRADED, Reason.PROVIDER, None)


def test_a_partial_reward_is_left_to_the_threshold(reader):
    (record,) = reader.records(
        as_zip(job(trial(1, reward=0.5)) | {"job/result.json": summary(1, 0.5)})
    )
    assert (record.outcome, record.score) == (None, 0.5)
    assert "averages partial rewards" in reader.reading.warnings[0]


def test_one_of_several_rewards_must_be_chosen(reader):
    content = trial(1, verifier_result={"rewards": {"style": 0, "works": 1}})
    assert "--scorer" in reader.fault(content).message
    assert reader.records(content, scorer="works")[0].outcome is Outcome.PASSED


@pytest.mark.parametrize("reward", [-1, 7, "high"])
def test_a_reward_that_is_no_score_is_a_fault_of_its_trial(reader, reward):
    fault = reader.fault(as_zip(job(trial(1), trial(2, reward=reward))))
    assert fault.place == "job/t1/result.json"
    assert fault.field.startswith("verifier_result.rewards")


def test_repeats_are_numbered_by_start_within_their_job(reader):
    files = job(trial(9), trial(2), trial(2), trial(5, job="job-2"))
    numbers = {(record.id, record.attempt) for record in reader.records(as_zip(files))}
    assert numbers == {("job-1-trial-2", 1), ("job-1-trial-9", 2), ("job-2-trial-5", 1)}


def test_steps_add_up(reader):
    step = {"agent_result": {"n_input_tokens": 5}, "agent_execution": span(10, 11)}
    content = trial(1, agent_result=None, agent_execution=None, step_results=[step, step])
    (record,) = reader.records(content)
    assert (record.input_tokens, record.output_tokens, record.wall_seconds) == (10, None, 120)


def test_unsound_usage_is_mended_or_unknown(reader):
    metadata = {"n_episodes": 0, "api_request_times_msec": [5.0, 6.0]}
    usage = {"n_input_tokens": 5, "n_cache_tokens": 9, "cost_usd": 0, "metadata": metadata}
    (record,) = reader.records(trial(1, agent_result=usage))
    assert (record.turns, record.cached_tokens, record.cost_usd) == (2, None, None)


def test_agents_in_one_job_stay_apart_and_the_oracle_is_pointed_out(reader):
    oracle = trial(2, agent_info={"name": "oracle", "version": "unknown"}, config=None)
    records = reader.records(as_zip(job(trial(1), oracle)))
    names = {record.configuration.described_name for record in records}
    assert names == {"heron via loom 1.4 (acme)", "oracle"}
    assert "reference solution" in reader.reading.warnings[0]


def test_what_the_agent_left_in_its_folder_is_not_read(reader):
    files = job(trial(1)) | {"job/t0/verifier/junit.xml": junit(""), "job/t0/a/b.json": trial(2)}
    assert len(reader.records(as_zip(files))) == 1


def test_missing_trials_are_pointed_out(reader):
    reader.records(as_zip(job(trial(1)) | {"job/result.json.gz": as_gzip(summary(4, 0.25))}))
    assert "counts 4 trials, but results were found for 1" in " ".join(reader.reading.warnings)


@pytest.mark.parametrize("content", [summary(3, 1), as_zip({"job/result.json": summary(3, 1)})])
def test_a_summary_alone_says_what_to_send(reader, content):
    assert "Send the job's whole folder" in reader.refusal(content).message


def test_a_cut_trial_says_so(reader):
    assert "cut off" in reader.fault(trial(1)[:300]).message


def with_agent(number, task="mend-fence", job="job-1", folder="jobs/one", **agent):
    config = {"agent": {"model_name": "acme/heron"} | agent, "job_id": job, "trials_dir": folder}
    return trial(number, task, job=job, config=config)


def regrade(number, source, reward):
    config = {"job_id": "job-2", "source_trial": {"trial_id": source}}
    return trial(number, reward=reward, job="job-2", config=config)


def test_a_second_copy_of_a_result_counts_once(reader):
    copy = trial(1, agent_info={"name": "other"})
    (record,) = reader.records(as_zip(job(trial(1)) | {"job/t0/result.old.json": copy}))
    assert record.configuration.harness == "loom"
    assert "second copy" in reader.warned


@pytest.mark.parametrize(
    ("rewards", "outcome"), [([1], "passed"), ([1, 0], "failed"), ([1, None], "passed")]
)
def test_the_last_regrade_with_a_verdict_replaces_its_sources(reader, rewards, outcome):
    sources = ["job-1-trial-1", "job-2-trial-2"]
    regrades = map(regrade, (2, 3), sources, rewards)
    (record,) = reader.records(as_zip(job(trial(1, reward=0)) | job(*regrades, folder="again")))
    assert (record.id, record.outcome.word, record.cost_usd) == ("job-1-trial-1", outcome, 0.5)


def test_a_regrade_sent_alone_has_its_sources_id(reader):
    assert reader.records(regrade(2, "job-1-trial-1", 1))[0].id == "job-1-trial-1"


def test_a_half_written_trial_is_left_out(reader):
    assert reader.outcomes(as_zip(job(trial(1), trial(2)[:600]))) == ["mend-fence passed"]
    assert "'job/t1/result.json', which is only half written" in reader.warned


def test_a_job_that_lists_its_trials_is_read_once(reader):
    listed = json.loads(summary(2, 1)) | {"trial_results": [json.loads(trial(n)) for n in (1, 2)]}
    alone = json.dumps(listed).encode()
    assert len(reader.records(alone)) == 2
    assert len(reader.records(as_zip(job(trial(1), trial(2)) | {"job/result.json": alone}))) == 2


def test_a_simulated_users_usage_is_not_the_agents(reader):
    (record,) = reader.records(trial(1, config={"user_agent": {"name": "guest"}}))
    assert (record.input_tokens, record.cost_usd, record.wall_seconds) == (None, None, 120)


def test_cache_writes_come_from_the_trajectory(reader):
    totals = {"final_metrics": {"extra": {"total_cache_creation_input_tokens": 25}}}
    files = job(trial(1)) | {"job/t0/agent/trajectory.json": json.dumps(totals).encode()}
    (record,) = reader.records(as_zip(files))
    assert (record.input_tokens, record.cached_tokens, record.cache_write_tokens) == (100, 40, 25)


@pytest.mark.parametrize(
    ("agent", "is_same"),
    [
        ({"kwargs": {"reasoning_effort": "high"}}, False),
        ({"skills": ["/home/a/skills/joinery"]}, False),
        ({"override_timeout_sec": 60}, False),
        ({"kwargs": {"api_key": "k", "unset": None}, "env": {"ACME_API_KEY": "k"}}, True),
        ({"n_concurrent": 9}, True),
    ],
)
def test_what_sets_a_configuration_apart(reader, agent, is_same):
    plain, other = reader.records(as_zip(job(with_agent(1), with_agent(2, **agent))))
    assert (plain.configuration == other.configuration) == is_same
    assert "heron via loom 1.4 (acme)" in other.configuration.names


def test_trials_gathered_under_one_id_with_settings_for_single_tasks_are_one_row(reader):
    def count(folder):
        tuned = with_agent(2, "paint-shed", folder=folder, kwargs={"hint": 1})
        return len({r.configuration for r in reader.records(as_zip(job(with_agent(1), tuned)))})

    assert (count("jobs/one"), count("jobs/two")) == (2, 1)
    assert "2 different settings" in reader.warned


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Timeout", Reason.PROVIDER),
        ("InternalServerError", Reason.PROVIDER),
        ("MemoryLimitExceededError", Reason.INFRASTRUCTURE),
        ("AgentSetupTimeoutError", Reason.INFRASTRUCTURE),
        ("VerifierTimeoutError", Reason.GRADER),
        ("ContextLengthExceededError", Reason.BUDGET),
        ("KeyError", Reason.OTHER),
    ],
)
def test_an_exception_gives_the_reason(reader, name, reason):
    assert reader.records(trial(1, reward=None, exception_info=raised(name)))[0].reason is reason


def test_tasks_may_name_their_rewards_differently(reader):
    rewards = [{"works": 1, "style": 0}, {"solved": 0, "speed": 1}, {"reward": 1}]
    trials = [trial(n, verifier_result={"rewards": each}) for n, each in enumerate(rewards)]
    records = reader.records(as_zip(job(*trials)), scorer="works,solved")
    assert [record.score for record in records] == [1, 0, 1]


def test_a_reward_on_another_scale(reader):
    assert "--scale" in reader.fault(trial(1, reward=7)).message
    assert reader.records(trial(1, reward=7), scale=Scale(0, 10))[0].score == 0.7
