"""A LiteLLM callback that follows tiergate's model list without a restart, and gives a canary its share.

Mount it beside models.yaml, and name `tiergate_callback.follower` under litellm_settings.callbacks.
It runs in LiteLLM's process, so it imports only what LiteLLM's image has, and nothing of tiergate.
"""

import asyncio
import copy
import hashlib
import logging
import random
import re
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import litellm
import yaml
from litellm.integrations.custom_logger import CustomLogger
from litellm.llms.anthropic.pass_through.messages import handler as messages_handler
from litellm.llms.anthropic.pass_through.messages.transformation import AnthropicMessagesConfig
from litellm.proxy import proxy_server
from litellm.responses.utils import ResponsesAPIRequestUtils
from litellm.types.router import Deployment
from litellm.types.utils import CallTypes, all_litellm_params
from prometheus_client import Counter, Histogram

TESTED_VERSIONS = ("1.108.22",)

if (_found := version("litellm")) not in TESTED_VERSIONS:
    raise RuntimeError(
        f"tiergate's callback uses LiteLLM's internals, and was tested with {', '.join(TESTED_VERSIONS)}. "
        f"This is LiteLLM {_found}. Run a tested version, or take the callback out of the proxy."
    )

Json = dict[str, Any]

log = logging.getLogger("tiergate")

_LIST = "models.yaml"
_POLL_SECONDS = 0.25
_ENVIRONMENT = "os.environ/"
_STREAMING_FROM = "tiergate_streaming_from"
# Arguments that carry the proxy's own state. A tier's parameter of such a name goes in extra_body alone.
_THE_PROXYS = {"model", *all_litellm_params} - {"api_base", "api_key", "additional_drop_params"}
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}

_LABELS = ("alias", "model_id")
_REQUESTS = Counter("tiergate_arm_requests", "Calls to one model of an alias. Each retry counts.", _LABELS)
_ERRORS = Counter("tiergate_arm_errors", "Calls that failed, even if a retry then answered.", _LABELS)
_CUT_OFFS = Counter("tiergate_arm_cut_off", "Answers that ended at the token limit.", _LABELS)
_LATENCY = Histogram(
    "tiergate_arm_latency_seconds",
    "Time to an answer, or to the start of a stream.",
    _LABELS,
    buckets=(0.25, 0.5, 1, 2, 5, 10, 20, 30, 60, 120),
)


# The list. Parsing all of it as YAML would stall every call for a second, so only routes are parsed.

_LAYOUT = re.compile(
    r"#.*\n"
    r"tiergate_routes:(?: \[\])?\n(?P<routes>(?:- .*\n)*)"
    r"model_list:(?: \[\])?\n(?P<mains>(?:- .*\n)*)"
    r"tiergate_canaries:(?: \[\])?\n(?P<canaries>(?:- .*\n)*)"
    r'tiergate_revision: "(?P<revision>\w+)"\n'
)
_PLAIN_ALIAS = re.compile(r'^- \{"model_name": "([-.a-z0-9]+)", "litellm_params": \{', re.MULTILINE)
_ROUTE = re.compile(r"- &(\w+) (\{.*\})")
_ARM = re.compile(
    r'- \{"model_name": "([-.a-z0-9]+)", "litellm_params": \*(\w+), '
    r'"model_info": \{"id": "([-.\w]+)"\}(?:, "weight": (\d\d?|100))?\}'
)


@dataclass(frozen=True)
class Route:
    """LiteLLM's parameters for one model, with the proxy's variables filled in."""

    params: Json
    unset: frozenset[str]  # The variables that it names and the proxy lacks.


class Series(NamedTuple):
    """One arm's metrics."""

    requests: Counter
    errors: Counter
    cut_offs: Counter
    latency: Histogram


@dataclass(frozen=True)
class Arm:
    """One model of an alias."""

    alias: str
    id: str
    route: Route

    def deployment(self) -> Json:
        params = copy.deepcopy(self.route.params)
        return {"model_name": self.alias, "litellm_params": params, "model_info": {"id": self.id}}

    @cached_property
    def series(self) -> Series:
        """They start together, so that no query lacks one."""
        labels = (self.alias, self.id)
        return Series(
            _REQUESTS.labels(*labels),
            _ERRORS.labels(*labels),
            _CUT_OFFS.labels(*labels),
            _LATENCY.labels(*labels),
        )


@dataclass(frozen=True)
class Alias:
    """The model in service, and the canary that gets `weight` percent of the conversations."""

    main: Arm
    canary: Arm | None = None
    weight: int = 0


def _read_route(text: str) -> Route:
    unset: set[str] = set()

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: filled(each) for name, each in value.items()}
        if not isinstance(value, str) or not value.startswith(_ENVIRONMENT):
            return value
        if not (secret := litellm.get_secret_str(value)):
            unset.add(value.removeprefix(_ENVIRONMENT))
        return secret

    params = filled(yaml.load(text, yaml.CSafeLoader))
    if not all(isinstance(params.get(name), str) for name in ("model", "api_base")):
        raise ValueError("a route has no model or no api_base")
    return Route(params, frozenset(unset))


def _rows(pattern: re.Pattern[str], lines: str) -> list[tuple[str, ...]]:
    rows = [pattern.fullmatch(line) for line in lines.split("\n")[:-1]]
    if not all(rows):
        raise ValueError("an entry is not as the operator writes it")
    return [row.groups("0") for row in rows if row]


def _read_list(text: str) -> tuple[str, dict[str, Alias]]:
    """The revision and the aliases. Raises unless the whole text is as the operator writes it."""
    if not (parts := _LAYOUT.fullmatch(text)):
        raise ValueError("it is cut short, or was not written for the callback")
    routes = {name: _read_route(route) for name, route in _rows(_ROUTE, parts["routes"])}
    aliases = {
        name: Alias(Arm(name, arm, routes[route])) for name, route, arm, _ in _rows(_ARM, parts["mains"])
    }
    for name, route, arm, weight in _rows(_ARM, parts["canaries"]):
        aliases[name] = replace(aliases[name], canary=Arm(name, arm, routes[route]), weight=int(weight))
    return parts["revision"], aliases


@dataclass
class ListFile:
    """One mounted list, as it was when it was last whole."""

    path: Path
    revision: str = ""
    aliases: dict[str, Alias] = field(default_factory=dict)
    unset: set[str] = field(default_factory=set)
    fault: str = ""
    _stamp: tuple[int, ...] | None = None

    def refresh(self) -> set[str]:
        """Loads the file if it has changed, and returns the aliases whose model in service did."""
        try:
            status = self.path.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
            if stamp == self._stamp:
                return set()
            self._stamp = stamp
            revision, aliases = _read_list(self.path.read_text(encoding="utf-8"))
        except OSError as error:
            self._stamp = None
            self._report(f"{_LIST} cannot be read: {error.strerror}")
            return set()
        except (ValueError, KeyError, yaml.YAMLError) as error:
            # The report needs no key, so it quotes nothing of the file.
            cause = error if type(error) is ValueError else "an entry is not as the operator writes it"
            self._report(f"{_LIST} is broken: {cause}")
            return set()
        before, self.aliases = self.aliases, self._with_keys(aliases)
        self.revision, self.fault = revision, ""
        same = {
            name for name, old in before.items() if (new := self.aliases.get(name)) and new.main == old.main
        }
        return (before.keys() | self.aliases.keys()) - same

    def _with_keys(self, aliases: dict[str, Alias]) -> dict[str, Alias]:
        """An alias that lacks a key stays on its model. LiteLLM would send another provider's key."""
        usable, self.unset = {}, set()
        for name, alias in aliases.items():
            unset = alias.main.route.unset.union(alias.canary.route.unset if alias.canary else ())
            self.unset |= unset
            if not unset:
                usable[name] = alias
            else:
                keeps_old = alias.main.route.unset and name in self.aliases
                usable[name] = Alias(self.aliases[name].main if keeps_old else alias.main)
        if self.unset:
            log.error("tiergate: %s names variables that are not set: %s", self.path, sorted(self.unset))
        return usable

    def _report(self, fault: str) -> None:
        if fault != self.fault:
            log.error("tiergate: in %s, %s. The aliases stay as they are.", self.path.parent, fault)
        self.fault = fault


# One request.


def _metadata(request: Json) -> Json:
    """Where the proxy keeps its own notes. On Responses and Messages, `metadata` is the provider's."""
    return request.get("litellm_metadata") or request.get("metadata") or {}


def _goes_to_canary(canary: Arm, weight: int, request: Json) -> bool:
    metadata = _metadata(request)
    if metadata.get("previous_models") or metadata.get("attempted_retries"):
        return False
    if isinstance(previous := request.get("previous_response_id"), str):  # Only its author has it stored.
        return bool(ResponsesAPIRequestUtils.get_model_id_from_response_id(previous) == canary.id)
    conversation = request.get("litellm_session_id") or metadata.get("session_id")
    if not conversation:
        return random.random() * 100 < weight
    # Every replica computes the same place for it, and a growing share keeps all that it had.
    place = hashlib.sha256(f"{canary.id} {conversation}".encode(errors="replace")).digest()
    return int.from_bytes(place[:8], "big") % 100 < weight


def _enforced(route: Json, request: Json) -> Json:
    """The request with the tier's parameters over the agent's, by the rules of the eval."""
    route = {name: copy.deepcopy(value) for name, value in route.items() if name not in _THE_PROXYS}
    fixed, dropped = route.pop("extra_body", {}), route.get("additional_drop_params", [])
    taken = {name.casefold() for name in (*fixed, *dropped, *route)}
    own_extra = request.get("extra_body") or {}
    for name in ("text", "output_config"):  # The tier sets its verbosity or effort beside the agent's schema.
        own = request.get(name)
        if isinstance(fixed.get(name), dict) and isinstance(own, dict) and "format" in own:
            fixed[name] = {"format": own["format"]} | fixed[name]
    extra = {name: value for name, value in own_extra.items() if name.casefold() not in taken} | fixed
    headers = (request.get("extra_headers") or {}) | route.pop("extra_headers", {})
    kept = {
        name: value for name, value in request.items() if name in _THE_PROXYS or name.casefold() not in taken
    }
    return kept | route | {"extra_body": extra or None, "extra_headers": headers or None}


def _is_cut_off(answer: Any) -> bool:
    def part(of: Any, name: str) -> Any:
        return of.get(name) if isinstance(of, dict) else getattr(of, name, None)

    answer = part(answer, "response") or answer  # The last event of a stream of Responses.
    endings = [part(choice, "finish_reason") for choice in part(answer, "choices") or ()]
    endings += [part(answer, "stop_reason"), part(part(answer, "incomplete_details"), "reason")]
    return not _CUT_OFF.isdisjoint(endings)


_calling: ContextVar[Arm | None] = ContextVar("tiergate_arm", default=None)


class Follower(CustomLogger):  # type: ignore[misc]
    """Routes each alias by the list as it is now.

    LiteLLM's router holds only the models in service. So whatever goes round this class, as a retry
    within a stream does, can reach no canary.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        # Each release that shares the proxy has a folder for its list.
        paths = [*folder.glob(_LIST), *folder.glob(f"[!.]*/{_LIST}")] or [folder / _LIST]
        self._lists = [ListFile(path) for path in paths]
        self._unregistered: set[str] = set()  # Aliases that the router may not have as they are now.
        self._taken: set[str] = set()
        self._introduced: set[str] = set()
        # The operator writes the callback's form only once the Deployment mounts it, so a pod may be first.
        started = (path.read_text(encoding="utf-8", errors="replace") for path in paths if path.exists())
        self._started_plain = {name for text in started for name in _PLAIN_ALIAS.findall(text)}

    def start(self) -> None:
        make_call = litellm.Router.make_call

        async def call_an_arm(router: Any, *args: Any, **request: Any) -> Any:
            return await self._call(router, lambda sent: make_call(router, *args, **sent), request)

        litellm.Router.make_call = call_an_arm
        _patch_messages_route()
        proxy_server.app.add_api_route("/tiergate/loaded", self._loaded, include_in_schema=False)
        self._follower = asyncio.get_running_loop().create_task(self._follow())

    async def _loaded(self) -> Json:
        """It holds for every worker, since each looks at the file before it routes a call."""
        self._refresh()
        return {
            "revisions": [each.revision for each in self._lists],
            "unset": sorted({name for each in self._lists for name in each.unset}),
            "faults": [each.fault for each in self._lists if each.fault],
        }

    def _refresh(self) -> None:
        for each in self._lists:
            self._unregistered |= each.refresh()

    def _alias(self, name: object) -> Alias | None:
        if not isinstance(name, str) or name in self._taken:
            return None
        return next((each.aliases[name] for each in self._lists if name in each.aliases), None)

    async def _follow(self) -> None:
        """Keeps the router up to date with aliases that nobody calls, one at a time so that calls go on."""
        while True:
            await asyncio.sleep(0 if self._unregistered and proxy_server.llm_router else _POLL_SECONDS)
            self._refresh()
            if self._unregistered and proxy_server.llm_router:
                self._register(self._unregistered.pop())

    def _register(self, name: str) -> None:
        router = proxy_server.llm_router
        present = router.get_model_ids(name)
        ours = [each for each in present if each.startswith(f"{name}_") or name in self._started_plain]
        if ours != present:  # Else a team could take over gpt-4.1, as the agent 1 in the namespace gpt-4.
            log.error("tiergate: the proxy has a model of its own called %s, so that is no alias.", name)
            self._taken.add(name)
        alias = self._alias(name)
        if alias and not _router_has(router, alias.main):
            try:
                router.upsert_deployment(Deployment(**alias.main.deployment()))
            except ValueError:
                log.exception("tiergate: LiteLLM refuses the alias %s.", name)
                return
        for each in ours:
            if alias is None or each != alias.main.id:
                router.delete_deployment(each)

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: Any, data: Json, call_type: str
    ) -> None:
        self._refresh()
        name = data.get("model")
        if not isinstance(name, str):
            return
        alias = self._alias(name)
        # A proxy with a database drops, now and then, what was not in the list when it looked.
        if name in self._unregistered or (alias and not proxy_server.llm_router.has_model_id(alias.main.id)):
            self._unregistered.discard(name)
            self._register(name)

    async def _call(self, router: Any, send: Callable[[Json], Awaitable[Any]], request: Json) -> Any:
        """One of the router's tries. LiteLLM retries only some errors, and a canary's must all be hidden."""
        alias = self._alias(request.get("model"))
        if alias is None:
            return await send(request)
        if alias.canary and _goes_to_canary(alias.canary, alias.weight, request):
            try:
                self._introduce(alias.canary)
                return await _ask(alias.canary, send, request)
            except Exception as error:
                request = router.log_retry(kwargs=request, e=error)
        return await _ask(alias.main, send, request)

    def _introduce(self, canary: Arm) -> None:
        """As the router does for its own. Else LiteLLM fakes the streams of a model that it does not know."""
        if canary.id not in self._introduced:
            self._introduced.add(canary.id)
            litellm.Router._register_deployment_pricing(deployment=Deployment(**canary.deployment()))

    async def async_filter_deployments(
        self, model: str, healthy_deployments: list[Json], **_: Any
    ) -> list[Json]:
        arm = _calling.get()
        return [arm.deployment()] if arm and arm.alias == model else healthy_deployments

    def _arm(self, arm_id: object) -> Arm | None:
        if (arm := _calling.get()) and arm.id == arm_id:
            return arm
        alias = self._alias(str(arm_id).partition("_")[0])
        return (
            next((arm for arm in (alias.main, alias.canary) if arm and arm.id == arm_id), None)
            if alias
            else None
        )

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: Any) -> Json | None:
        arm = self._arm((kwargs.get("model_info") or {}).get("id"))
        if arm is None:
            return None
        if arm.route.unset:
            message = f"The proxy lacks the variable {min(arm.route.unset)}, which {arm.alias} needs."
            raise litellm.AuthenticationError(message, llm_provider="", model=arm.alias)
        request = _enforced(arm.route.params, kwargs)
        if call_type == CallTypes.anthropic_messages:  # It is required here, and dropped further on.
            request.setdefault("max_tokens", kwargs.get("max_tokens"))
        if litellm.cache is not None:  # Else one model's answers would be served as the other's.
            controls = request.get("cache") or {}
            own = (
                controls.get("namespace")
                or _metadata(request).get("redis_namespace")
                or litellm.cache.namespace
            )
            if not str(own).endswith(arm.id):  # A call that LiteLLM translates comes by twice.
                request["cache"] = controls | {"namespace": f"{own}:{arm.id}" if own else arm.id}
        if _speaks_chat(arm) and call_type == CallTypes.aresponses:
            request["use_chat_completions_api"] = True
        return request

    async def async_log_success_event(self, kwargs: Json, response_obj: Any, *_: Any, **__: Any) -> None:
        if kwargs.get("prompt_cache_response_complete") is False:  # The one sign of a broken Messages stream.
            await self.async_log_failure_event(kwargs)
        elif _is_cut_off(response_obj) and (arm := self._logged_arm(kwargs)):
            arm.series.cut_offs.inc()

    async def async_log_failure_event(self, kwargs: Json, *_: Any, **__: Any) -> None:
        """Counts a stream that broke after it had begun. `_ask` has counted every other error."""
        if (arm := self._logged_arm(kwargs)) and kwargs.get(_STREAMING_FROM) == arm.id:
            arm.series.errors.inc()

    def _logged_arm(self, logged: Json) -> Arm | None:
        return self._arm((logged.get("standard_logging_object") or {}).get("model_id"))


async def _ask(arm: Arm, send: Callable[[Json], Awaitable[Any]], request: Json) -> Any:
    requests, errors, _, latency = arm.series
    started, token = time.monotonic(), _calling.set(arm)
    try:
        answer = await send(request)
    except BaseException:  # A call that the agent gave up on has failed too.
        errors.inc()
        raise
    finally:
        requests.inc()
        _calling.reset(token)
    latency.observe(time.monotonic() - started)
    if request.get("stream") and (logging_obj := request.get("litellm_logging_obj")):
        logging_obj.model_call_details[_STREAMING_FROM] = arm.id
    return answer


def _router_has(router: Any, arm: Arm) -> bool:
    known = router.get_model_info(arm.id)
    return bool(known) and arm.route.params.items() <= known["litellm_params"].items()


def _speaks_chat(arm: Arm) -> bool:
    model: str = arm.route.params["model"]
    return model.startswith("openai/") and not model.startswith("openai/responses/")


def _patch_messages_route() -> None:
    """On /v1/messages LiteLLM ignores extra_body, and sends any OpenAI model to the Responses API."""
    transform = AnthropicMessagesConfig.transform_anthropic_messages_request
    prefers_responses = messages_handler._should_route_to_responses_api

    def with_extra_body(config: Any, *args: Any, **named: Any) -> Json:
        body: Json = transform(config, *args, **named)
        return body | (named["litellm_params"].get("extra_body") or {}) if _calling.get() else body

    def as_the_eval_did(*args: Any, **named: Any) -> bool:
        arm = _calling.get()
        return not (arm and _speaks_chat(arm)) and prefers_responses(*args, **named)

    AnthropicMessagesConfig.transform_anthropic_messages_request = with_extra_body
    messages_handler._should_route_to_responses_api = as_the_eval_did


follower = Follower(Path(__file__).parent)
follower.start()
