"""A lapse of the model fails its case and no more. A passing fault is tried again."""

import json

import pytest

from dev.testbed.runner_stub import NOW, calling, completion, error, response, run_against, said, turn


def natively(reason, *, by_litellm=True):
    body, native = completion(), {"native_finish_reason": reason}
    body["choices"][0] |= {"provider_specific_fields": native} if by_litellm else native
    return body


def incomplete(reason):
    return response("yes", status="incomplete", incomplete_details={"reason": reason})


def failed(code, message="no"):
    return response(status="failed", error={"code": code, "message": message})


async def ask(api, *answers):
    options = {"request": {"tools": [{"name": "lookup"}]}, "endpoint": {"api": api}}
    report, seen = await run_against(*answers, **options)
    return report.candidate.outcomes[0], report.stopped, len(seen)


CHAT = [
    (completion(finish="LENGTH"), "CutOff"),
    (completion(finish="Max_Tokens"), "CutOff"),
    (completion(None, "content_filter: RECITATION"), "Filtered"),
    (completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL"), "Malformed"),
    (completion([{"type": "refusal", "refusal": "No."}]), "Refused"),
    (natively("MALFORMED_FUNCTION_CALL"), "Malformed"),
    (natively("model_context_window_exceeded"), "TooLong"),
    (natively("SAFETY", by_litellm=False), "Filtered"),
    (calling(("lookup", '{"id": ')), "Malformed"),
    (calling(("lookup", "[7]")), "Malformed"),
    (calling(("lookup", '{"id": "\\ud83d"}')), "Malformed"),
    (calling(("", "{}")), "Malformed"),
    (completion("yes \ud83d"), "Malformed"),
    ((200, json.dumps(completion("\udc00"), ensure_ascii=False).encode(errors="surrogatepass")), "Malformed"),
    (error(400, "Your prompt was flagged as violating our usage policy.", code="invalid_prompt"), "Filtered"),
    (error(400, code="bio_policy"), "Filtered"),
    (error(400, "litellm.ContentPolicyViolationError: AzureException", code="400"), "Filtered"),
    (error(400, "Content Exists Risk"), "Filtered"),
    (error(403, 'It requires moderation. Your input was flagged for "violence"', code=403), "Filtered"),
    ((200, {"error": {"code": 403, "message": "Your input was flagged"}}), "Filtered"),
    (error(400, code="tool_use_failed"), "Malformed"),
    (error(500, "error parsing tool call: raw='{'"), "Malformed"),
    (error(400, "Input is too long for requested model."), "TooLong"),
    (error(400, "Provider returned error", metadata={"raw": "prompt is too long: 9 > 8"}), "TooLong"),
    (error(400, "This model's maximum prompt length is 131072"), "TooLong"),
    (error(422, "`inputs` tokens + `max_new_tokens` must be <= 4096"), "TooLong"),
    ((400, [{"error": {"message": "The input token count (9) exceeds the maximum"}}]), "TooLong"),
    ((413, b"<html>Request Entity Too Large</html>"), "TooLong"),
]
RESPONSES = [
    (incomplete("max_output_tokens"), "CutOff"),
    (incomplete("content_filter"), "Filtered"),
    (response(said("yes", status="incomplete")), "CutOff"),
    (response(said("", content=[{"type": "refusal", "refusal": "No."}])), "Refused"),
    (response(said("yes", phase="commentary")), "Empty"),
    (response({"type": "reasoning", "summary": [{"type": "summary_text", "text": "yes"}]}), "Empty"),
    (failed("image_content_policy_violation"), "Filtered"),
    (error(400, "Your input exceeds the context window of this model."), "TooLong"),
]


@pytest.mark.parametrize(
    ("api", "answer", "lapse"),
    [
        *(("OpenAI", *row) for row in CHAT),
        *(("OpenAIResponses", *row) for row in RESPONSES),
        ("Anthropic", error(400, "Output blocked by content filtering policy"), "Filtered"),
        ("Anthropic", turn("Anthropic", "", [("lookup", "{oops")]), "Malformed"),
    ],
)
async def test_a_lapse_fails_its_case_at_once(api, answer, lapse):
    outcome, stopped, calls = await ask(api, answer)
    assert (outcome.result, outcome.lapse, stopped, calls) == ("Fail", lapse, None, 1)


@pytest.mark.parametrize(
    ("api", "first"),
    [
        ("OpenAI", (200, completion("", "insufficient_system_resource"), NOW)),
        ("OpenAI", (200, completion("", "ERROR"), NOW)),
        ("OpenAI", (200, natively("network_error"), NOW)),
        *(("OpenAI", error(status, headers=NOW)) for status in (424, 425, 498, 520)),
        ("OpenAI", error(429, "Too many tokens, please wait before trying again.", NOW)),
        ("OpenAIResponses", (200, failed("server_error"), NOW)),
        ("OpenAIResponses", (200, failed("rate_limit_exceeded"), NOW)),
        ("OpenAIResponses", (200, response("no", status="cancelled"), NOW)),
    ],
)
async def test_a_passing_fault_is_tried_again(api, first):
    outcome, _, calls = await ask(api, first, turn(api))
    assert (outcome.result, calls) == ("Pass", 2)


@pytest.mark.parametrize(
    ("api", "answer", "result", "stopped", "saying"),
    [
        ("OpenAI", completion(finish="STOP"), "Pass", None, ""),
        ("OpenAI", natively("end_turn"), "Pass", None, ""),
        ("OpenAI", natively("something_new", by_litellm=False), "Pass", None, ""),
        ("OpenAI", natively("abort"), "Error", None, "not known"),
        (
            "OpenAI",
            error(400, "Invalid request", code="invalid_prompt"),
            "Error",
            "EndpointError",
            "answered 400",
        ),
        ("OpenAI", (403, b"Blocked by the content filter of your firewall"), "Error", "EndpointError", "403"),
        (
            "OpenAI",
            error(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
            "Error",
            "EndpointError",
            "api: OpenAIResponses",
        ),
        ("OpenAIResponses", response("yes", status="queued"), "Error", None, "not finished"),
        ("OpenAIResponses", incomplete("steered"), "Error", None, "not known"),
        ("OpenAIResponses", completion(), "Error", None, "not a reply of the OpenAIResponses API"),
    ],
)
async def test_what_is_no_lapse(api, answer, result, stopped, saying):
    outcome, *rest = await ask(api, answer)
    assert (outcome.result, *rest) == (result, stopped, 1)
    assert saying in outcome.reason


@pytest.mark.parametrize(("status", "retryable"), [(400, False), (422, False), (503, True)])
async def test_a_request_that_will_never_be_taken_says_so(status, retryable):
    outcome, *_ = await ask("OpenAI", error(status, headers=NOW))
    assert (outcome.result, outcome.retryable) == ("Error", retryable)
