import pytest

from heldout.running.providers.provider_errors import Trouble, trouble_in

OVERFLOWS = [
    (400, "This model's maximum context length is 4096 tokens."),
    (400, "Your input exceeds the context window of this model."),
    (400, "Input tokens exceed the configured limit of 272000 tokens."),
    (400, "prompt is too long: 213462 tokens > 200000 maximum"),
    (400, "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000"),
    (413, "Request exceeds the maximum size"),
    (400, "ValidationException: Input is too long for requested model."),
    (400, "The input token count (1196265) exceeds the maximum number of tokens allowed"),
    (400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens"),
    (400, "Please reduce the length of the messages or completion."),
    (400, "The input (5000 tokens) is longer than the model's context length (4096 tokens)."),
    (400, "The decoder prompt (length 5000) is longer than the maximum model length of 4096."),
    (500, "the request exceeds the available context size, try increasing it"),
    (None, "Context size has been exceeded."),
    (400, "tokens to keep from the initial prompt is greater than the context length"),
    (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096."),
    (400, "prompt token count of 140000 exceeds the limit of 128000"),
    (400, "invalid params, context window exceeds limit"),
    (400, "Your request exceeded model token limit: 262144"),
    (400, "Range of input length should be [1, 129024]"),
    (400, "too many tokens: total number of tokens in the prompt cannot exceed 4081"),
]
REFUSALS = [
    (400, "The response was filtered due to the prompt triggering our content management policy."),
    (400, "Invalid prompt: your prompt was flagged as potentially violating our usage policy."),
    (400, "Output blocked by content filtering policy"),
    (400, "Your request was rejected as a result of our safety system."),
    (403, 'This model requires moderation. Your input was flagged for "violence".'),
    (400, "Content Exists Risk"),
    (400, "Input data may contain inappropriate content."),
]
FATAL = [
    (401, "Incorrect API key provided"),
    (404, "The model `made-up` does not exist"),
    (400, "API key not valid. Please pass a valid API key. 'reason': 'API_KEY_INVALID'"),
]
PASSING = [
    (429, "Request too large: the input tokens exceed your limit"),
    (413, "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000"),
    (400, "ThrottlingException: Too many tokens, please wait before trying again."),
    (402, "This request requires more credits, or fewer max_tokens."),
    (400, "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens"),
    (400, "max_tokens (100000) exceeds the limit of 8192"),
    (400, "Unsupported parameter: 'temperature'"),
    (503, "The content filter is unavailable."),
    (504, "context deadline exceeded"),
    (529, "Overloaded"),
    (None, "Connection error."),
]
KINDS = {
    Trouble.OVERFLOW: OVERFLOWS,
    Trouble.REFUSAL: REFUSALS,
    Trouble.FATAL: FATAL,
    Trouble.PASSING: PASSING,
}


@pytest.mark.parametrize(
    ("kind", "status", "words"), [(kind, *case) for kind, cases in KINDS.items() for case in cases]
)
def test_each_providers_words_are_understood(kind, status, words):
    assert trouble_in(words, status) is kind
