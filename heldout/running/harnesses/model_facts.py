"""What a harness is told of the profile's model."""

from dataclasses import dataclass

from inspect_ai.model import Model, ModelInfo, ModelName, get_model_info

# Harnesses have these built in, and the bridge speaks their APIs.
NATIVE_PROVIDERS = ("anthropic", "openai")


@dataclass(frozen=True)
class ModelFacts:
    # One of NATIVE_PROVIDERS, or None.
    provider: str | None
    id: str
    # None where Inspect does not know the model.
    context: int | None
    output: int | None
    reasoning: bool | None

    @classmethod
    def of(cls, model: Model) -> "ModelFacts":
        api, info = ModelName(model).api, get_model_info(model) or ModelInfo()
        native = api in NATIVE_PROVIDERS
        # Before the ID, Inspect's name may have a service, as in anthropic/vertex/ID.
        own = model.name.split("/", 1)[-1] if native or api == "openai-api" else model.name
        return cls(
            api if native else None, own, info.context_length, info.output_tokens, info.reasoning
        )
