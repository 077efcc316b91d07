"""The chat APIs that an endpoint can speak."""

from tiergate.runner.models.protocols.anthropic import Anthropic
from tiergate.runner.models.protocols.base import ChatProtocol
from tiergate.runner.models.protocols.openai import OpenAI
from tiergate.runner.models.protocols.responses import OpenAIResponses

PROTOCOLS: dict[str, type[ChatProtocol]] = {
    "OpenAI": OpenAI,
    "Anthropic": Anthropic,
    "OpenAIResponses": OpenAIResponses,
}
