"""Tells what a model's own work brought about from a provider's fault, in each provider's words."""

import re
from enum import Enum

from inspect_ai.model import ModelOutput
from pydantic import ValidationError


class Trouble(Enum):
    # The model's: its work is graded as it stands. The values are the names of the limits.
    OVERFLOW = "context"
    REFUSAL = "refusal"
    # A wrong key or an unknown model, which every later call would meet too.
    FATAL = "fatal"
    # Any other fault of the provider's.
    PASSING = "passing"


LIMITS = (Trouble.OVERFLOW, Trouble.REFUSAL)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_GAP = r"[^\n]{0,120}?"
_CONTEXT = r"context[ _-]?(length|window|size|limit)"
_OVERFLOW = _any_of(
    # OpenAI, Azure, vLLM, SGLang, llama.cpp, LM Studio, Ollama, Mistral, OpenRouter, LiteLLM
    rf"(exceed|longer than|greater than|larger than|too (long|large)|overflow){_GAP}{_CONTEXT}",
    rf"{_CONTEXT}{_GAP}(exceed|overflow|too small|is full|is only|reached)",
    rf"maximum {_CONTEXT}|context[ _]overflow|(out of|fit (in|into|within) the) context",
    # Anthropic, Bedrock, Fireworks, Z.ai, xAI, Groq, Cerebras
    r"(prompt|input|conversation|messages?)( is| are| was)?[ _]too[ _](long|large)",
    r"request_too_large|maximum prompt length|reduce the length of the (messages|prompt|input)",
    # Gemini, Copilot, Together, TGI, Moonshot, Cohere, DashScope, vLLM
    rf"(input|prompt)s?\W{{0,2}}(token|length){_GAP}(exceed|must be (<|less)|too long)",
    rf"(prompt|input){_GAP}(exceed|longer than){_GAP}(max\w*|model)[ _](\w+[ _]){{0,2}}len",
    rf"\b(tokens|token count){_GAP}exceed{_GAP}(limit|max)",
    r"`inputs` must have less than|exceeded model token limit|too many (input |total text )?tokens",
    r"token limit exceeded|range of input length|max_tokens must be at least 1, got -",
)
_REFUSAL = _any_of(
    r"content[ _-]?(filter|policy|management policy|moderation)|usage polic(y|ies)",
    r"ResponsibleAIPolicyViolation|(cyber|bio)_policy|prohibited_content|safety_check_type",
    r"(blocked|rejected|flagged|refused)\b[^\n]{0,60}(safety|moderation|guardrail)",
    # OpenRouter, DashScope, DeepSeek, Moonshot, Z.ai
    r"input was flagged|data_?inspection_?failed|inappropriate content|content exists risk",
    r"considered high risk|unsafe or sensitive content",
)
# Groq answers 413 to a request that is over a plan's tokens per minute, and Bedrock throttles
# with "Too many tokens".
_NOT_THE_MODELS = _any_of(
    r"rate[ _-]?limit|throttl|quota|per (minute|hour|day)|too many requests|please wait|credits"
)
_STOP_REASONS = {"model_length": Trouble.OVERFLOW, "content_filter": Trouble.REFUSAL}


def trouble_of(outcome: ModelOutput | BaseException) -> Trouble | None:
    """What a model call's output or error amounts to. None for an ordinary reply."""
    if isinstance(outcome, ModelOutput):
        if not outcome.choices:
            return None
        if any(getattr(part, "refusal", None) for part in outcome.message.content_list):
            return Trouble.REFUSAL
        return _STOP_REASONS.get(outcome.stop_reason)
    return trouble_in(words_of(outcome), status_of(outcome))


def trouble_in(words: str, status: int | None) -> Trouble:
    if status in (401, 404):
        return Trouble.FATAL
    if status == 429 or _NOT_THE_MODELS.search(words):
        return Trouble.PASSING
    # Some servers answer these with 500, or in the middle of a stream.
    if _OVERFLOW.search(words) or status == 413:
        return Trouble.OVERFLOW
    if _REFUSAL.search(words) and (status or 0) < 500:
        return Trouble.REFUSAL
    # Gemini answers a wrong key with 400.
    return Trouble.FATAL if "API_KEY_INVALID" in words else Trouble.PASSING


def is_bad_request(error: BaseException) -> bool:
    """Whether the provider, or Inspect before it, found fault with what was asked."""
    words, status = words_of(error), status_of(error)
    if trouble_in(words, status) is not Trouble.PASSING or _NOT_THE_MODELS.search(words):
        return False
    return status in (400, 422) or isinstance(error, ValidationError)


def words_of(error: BaseException) -> str:
    """What the provider said. Inspect's own message also quotes the request, prompt and all."""
    said = getattr(error, "provider_message", None) or str(error)
    return " ".join(said[:4000].split())


def status_of(error: BaseException) -> int | None:
    """The HTTP status, which each provider's SDK keeps in a place of its own."""
    response = getattr(error, "response", None)
    places = (
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if isinstance(response, dict)
        else getattr(response, "status_code", None),
    )
    return next((found for found in places if isinstance(found, int) and 400 <= found < 600), None)
