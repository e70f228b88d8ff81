"""What must be found out about a model that a user's program has made."""

from pydantic_ai.models import Model
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.wrapper import WrapperModel


def can_stream(model: Model) -> bool:
    if isinstance(model, FunctionModel):
        return model.stream_function is not None
    if isinstance(model, FallbackModel):
        return all(map(can_stream, model.models))
    if isinstance(model, WrapperModel):
        # One that changes only plain requests would be bypassed by a stream.
        kind = type(model)
        plain_only = kind.request is not WrapperModel.request and (
            kind.request_stream is WrapperModel.request_stream
        )
        return not plain_only and can_stream(model.wrapped)
    return type(model).request_stream is not Model.request_stream


def first_of(model: Model) -> Model:
    """The model inside any wrappers and fallbacks, which have no profile of their own."""
    if isinstance(model, FallbackModel):
        return first_of(model.models[0])
    return first_of(model.wrapped) if isinstance(model, WrapperModel) else model
