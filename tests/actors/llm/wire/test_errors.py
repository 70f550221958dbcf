import json

import pytest

from actors.llm.wire.errors import http_failure


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (408, "timeout", "transient"),
        (529, {"type": "overloaded_error"}, "transient"),
        (429, {"message": "Slow down, or see your billing page"}, "transient"),
        (413, {"code": "rate_limit_exceeded", "message": "reduce the length"}, "rejected"),
        (400, "ThrottlingException: Too many tokens, please wait", "transient"),
        (403, "Your API key lacks this scope", "auth"),
        (403, "Country, region, or territory not supported", "rejected"),
        (400, "This model's maximum prompt length is 131072 but", "overflow"),
        (400, "Your request exceeded model token limit: 262144", "overflow"),
        (400, "Range of input length should be [1, 129024]", "overflow"),
        (400, "Input is too long for requested model", "overflow"),
        (401, "no", "auth"),
        (400, {"message": "API key not valid"}, "auth"),
        (402, "pay", "billing"),
        (429, {"type": "insufficient_quota"}, "billing"),
        (429, {"details": {"error_code": "org_spend_limit_reached"}}, "billing"),
        (429, {"details": [{"quotaId": "RequestsPerDayPerProject"}]}, "billing"),
        (400, {"code": "context_length_exceeded"}, "overflow"),
        (400, {"type": "exceed_context_size_error"}, "overflow"),
        (400, "prompt is too long: 9 tokens", "overflow"),
        (400, "The input token count (9) exceeds the maximum", "overflow"),
        (400, "smollm does not support tools", "no-tools"),
        (500, "tools param requires --jinja flag", "no-tools"),
        (404, "model 'x' not found", "rejected"),
    ],
)
def test_errors_are_sorted_by_what_the_user_can_do(status, error, kind):
    failure = http_failure(status, {}, json.dumps({"error": error}).encode(), now=0)
    assert (failure.kind, failure.status) == (kind, status)


@pytest.mark.parametrize(
    ("headers", "delay_s"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}, 50),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "inf"}, 0),
        ({"retry-after": "soon"}, 0),
    ],
)
def test_retry_after_is_read_in_all_its_forms(headers, delay_s):
    assert http_failure(429, headers, b"", now=10).retry_after_s == delay_s


RAW = json.dumps({"error": {"message": "tools.3: bad name"}})
INVALID = {"loc": ["body", "store"], "msg": "Extra inputs", "input": "stream_options"}


@pytest.mark.parametrize(
    ("status", "body", "ending"),
    [
        (400, {"error": {"message": "Failed", "metadata": {"raw": RAW}}}, "tools.3: bad name."),
        (400, {"error": {"message": "Too hot", "param": "heat"}}, "heat: Too hot."),
        (422, {"detail": [INVALID]}, "(HTTP 422): body.store: Extra inputs."),
        (403, {"error": "Flagged by moderation"}, "Flagged by moderation."),
        (400, {"error": "x is not a valid model ID"}, "/model lists them."),
        (404, {"error": "no route"}, "Check the model name and --base-url."),
    ],
)
def test_the_cause_is_shown_and_advice_only_where_it_fits(status, body, ending):
    failure = http_failure(status, {}, json.dumps(body).encode(), now=0)
    assert failure.message.endswith(ending)
    assert failure.suspects == ()


def test_the_server_may_overrule_a_retry():
    assert http_failure(500, {"x-should-retry": "false"}, b"", now=0).kind == "rejected"
    assert http_failure(400, {"x-should-retry": "true"}, b"", now=0).kind == "transient"


def test_a_message_is_one_short_printable_line():
    body = json.dumps({"error": "bad\n\x1b[2J\ud800 " + "word " * 1000}).encode()
    message = http_failure(500, {}, body, now=0).message
    assert message.isprintable()
    assert "bad" in message
    assert len(message) < 500


def test_ollama_out_of_memory_points_at_the_window():
    body = b'{"error": "model requires more system memory (9 GiB) than is available (4 GiB)"}'
    assert "OLLAMA_CONTEXT_LENGTH" in http_failure(500, {}, body, now=0).message
