"""The parts of a harness's JSON that a reader wants, as models. All else is dropped unread."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from heldout.formats.records import (
    MAX_ATTEMPT_NUMBER,
    MAX_KEY_LENGTH,
    MAX_LABEL_LENGTH,
    MAX_MEASURE,
)

_Part = TypeVar("_Part")


class Shape(BaseModel):
    """Its fields are an allow-list."""

    model_config = ConfigDict(extra="ignore", defer_build=True, protected_namespaces=())


class WithTranscript(Shape):
    """Mixed into a row's shape, it keeps the keys in `raw` as the file has them, for a trace."""

    raw_keys: ClassVar[tuple[str, ...]] = ()
    raw: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _keep_raw(cls, row: object) -> object:
        if not isinstance(row, dict):
            return row
        return row | {"raw": {key: row.get(key) for key in cls.raw_keys}}


class WithNumbers(Shape):
    """Mixed into a row's shape, it keeps the row's own numbers, whatever their names."""

    numbers: dict[str, float] = {}

    @model_validator(mode="before")
    @classmethod
    def _keep_numbers(cls, row: object) -> object:
        if not isinstance(row, dict):
            return row
        fitting = (pair for pair in row.items() if isinstance(pair[1], int | float))
        return row | {"numbers": {key: n for key, n in fitting if not abs(n) > MAX_MEASURE}}


def _or_unknown(value: object, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _without_nul(text: str) -> str:
    if "\x00" in text:
        raise ValueError("holds a NUL character")
    return text


def _seconds_since_1970(value: object) -> float | None:
    try:
        moment = datetime.fromisoformat(value if isinstance(value, str) else "")
    except ValueError:
        return None
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return aware.timestamp() if 1970 < aware.year < 9999 else None


def _at_most(longest: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=longest)


_AS_TEXT, _NO_NUL = BeforeValidator(_number_as_text), AfterValidator(_without_nul)

# Marks a part that a result can do without: where it makes no sense, it is unknown.
Maybe = Annotated[_Part | None, WrapValidator(_or_unknown)]
# Marks a value of which only its presence matters, such as an error's text.
Present = Annotated[bool, BeforeValidator(lambda value: value is not None)]

Key = Annotated[str, _at_most(MAX_KEY_LENGTH), _AS_TEXT, _NO_NUL]
KEY: TypeAdapter[str] = TypeAdapter(Key)
Label = Maybe[Annotated[str, _at_most(MAX_LABEL_LENGTH), _AS_TEXT, _NO_NUL]]
Count = Maybe[Annotated[int, Field(ge=0, le=MAX_MEASURE)]]
Repeat = Maybe[Annotated[int, Field(ge=0, lt=MAX_ATTEMPT_NUMBER)]]
Amount = Maybe[Annotated[float, Field(ge=0, le=MAX_MEASURE)]]
# An ISO 8601 time as seconds since 1970. No zone means UTC.
Timestamp = Annotated[float | None, BeforeValidator(_seconds_since_1970)]
Text = Maybe[str]
# Only ever hashed.
Settings = Maybe[dict[str, Any]]


class TaskMetadata(Shape):
    """A task's metadata, for the names that a category goes by."""

    category: Label = None
    subject: Label = None
    topic: Label = None
    domain: Label = None


Facts = Maybe[TaskMetadata]


def category_of(facts: TaskMetadata | None) -> str | None:
    return (facts.category or facts.subject or facts.topic or facts.domain) if facts else None


class Fold(Shape):
    """A list of which only a total is kept, such as a transcript of a million messages.

    It takes in one item at a time, and passes over those that do not fit.
    """

    item: ClassVar[type[Shape]]

    def add(self, item: Any) -> None:
        raise NotImplementedError

    @model_validator(mode="wrap")
    @classmethod
    def _of_items(cls, value: object, validate: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(value, cls):
            return value
        total = validate({})
        for each in value if isinstance(value, list | Iterator) else ():
            try:
                item = cls.item.model_validate(each)
            except ValidationError:
                continue
            total.add(item)
        return total
