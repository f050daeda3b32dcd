import threading
import time
from email.utils import formatdate

import pytest

from curation.core.chat.asking import Chat
from curation.core.chat.limits import ChatLimits
from curation.core.chat.messages import Message, Request
from curation.core.chat.sending import CapReached
from curation.core.chat.store import FileReplies
from curation.core.chat.wording import caption_in, is_refusal
from groupcap.redaction import redact
from groupcap_common.errors import InputError, ModelUnavailable
from tests.fakes.openai import KEY, completion, error, text_of, too_many


def requests(count):
    return [Request(f"r{n}", [Message("user", [f"Thing {n}."])]) for n in range(count)]


def echoes(count):
    return [f"Thing {n}." for n in range(count)]


@pytest.fixture
def ask(endpoint, tmp_path):
    endpoint.answer = text_of

    def call(count, progress=lambda *_: None, **limits):
        call.notes = []
        store = FileReplies(tmp_path / "replies")
        chat = Chat("openai:m", ChatLimits(**limits), store, progress, call.notes.append)
        return chat.ask(requests(count))

    return call


def test_a_429_a_500_and_a_hang_lose_nothing_and_a_repeat_sends_nothing(endpoint, ask):
    endpoint.script = {2: too_many("0.4"), 4: error(500, "Oops"), 6: endpoint.hang}
    assert [one.text for one in ask(5, parallel=1, timeout=2)] == echoes(5)
    assert len(endpoint.calls) == 8 and len(set(endpoint.finished)) == len(endpoint.finished) == 5
    assert endpoint.times[2] - endpoint.times[1] >= 0.4
    assert ask.notes == [
        f"To send: 5 requests with 0 images, to openai:m on {endpoint.host}.",
        "Sent 8 requests, which used 250 input and 35 output tokens.",
    ]
    assert [one.text for one in ask(5, max_requests=0)] == echoes(5) and len(endpoint.calls) == 8
    assert ask.notes == ["Nothing to send. The cache has 5 replies."]


def test_requests_run_side_by_side_up_to_the_limit(endpoint, ask):
    together = threading.Barrier(3, timeout=20)
    endpoint.answer = lambda body: (together.wait(), text_of(body))[1]
    assert [one.text for one in ask(9, parallel=3)] == echoes(9)
    assert endpoint.most_at_once == 3


def test_the_cap_counts_retries_and_the_next_run_goes_on(endpoint, ask):
    endpoint.script = {1: error(503, "Overloaded")}
    with pytest.raises(CapReached, match="cap of 4 requests, with 3 still to send"):
        ask(6, max_requests=4)
    assert len(endpoint.calls) == 4 and "Sent 4 requests" in ask.notes[-1]
    assert [one.text for one in ask(6)] == echoes(6) and len(endpoint.calls) == 7


def test_a_cancelled_run_keeps_the_replies_that_were_on_their_way(endpoint, ask):
    endpoint.answer = lambda body: (time.sleep(0.5), text_of(body))[1]

    def cancel(*_):
        if len(endpoint.calls) >= 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ask(3, cancel, parallel=2)
    ask(3)
    assert len(endpoint.calls) == 3


def test_what_is_no_caption_is_named_and_only_failures_are_sent_again(endpoint, ask):
    endpoint.script = {
        1: completion(None, refusal="No."),
        2: completion("A man", "content_filter"),
        3: "I'm sorry, but I can't help with that.",
        4: "<think>So much to say.</think>",
        5: completion("A man is. And", "length"),
        6: error(400, f"Too long for {KEY}", "context_length_exceeded"),
    }
    answers = ask(7, parallel=1)
    assert [one.text for one in answers] == [""] * 6 + ["Thing 6."]
    assert ask.notes[2:] == [
        "Refused, for 3 of 7: r0, r1, r2.",
        "No answer in the reply, for 1 of 7: r3.",
        "Cut at max_tokens, for 1 of 7: r4.",
        "Failed (HTTP 400: Too long for [hidden]), for 1 of 7: r5.",
    ]
    ask(7)
    ask(7, max_tokens=1000)
    assert [text_of(body) for body in endpoint.calls[7:]] == ["Thing 5.", "Thing 4."]


@pytest.mark.parametrize(
    ("response", "message", "most"),
    [
        (error(429, "You exceeded your quota", "insufficient_quota"), "credit", 1),
        (error(404, "The model does not exist", "model_not_found"), "model's name", 1),
        (too_many(formatdate(time.time() + 86_400, usegmt=True)), "asks for a wait", 1),
        (error(500, "Oops"), "keeps failing", 15),
        ((200, {"hello": 1}, {}), "not a chat completion", 15),
    ],
    ids=["quota", "model", "wait", "outage", "other-service"],
)
def test_an_endpoint_that_cannot_serve_stops_the_run_early(endpoint, ask, response, message, most):
    endpoint.answer = response
    with pytest.raises(ModelUnavailable, match=message):
        ask(50, parallel=1)
    assert len(endpoint.calls) == most


def test_a_reasoning_model_gets_the_parameters_that_it_takes(endpoint, ask):
    def answer(body):
        for name, code in (("max_tokens", "parameter"), ("temperature", "value")):
            if name in body:
                return error(400, "Unsupported", f"unsupported_{code}", name)
        return text_of(body)

    endpoint.answer = answer
    assert [one.text for one in ask(3, parallel=1)] == echoes(3)
    assert endpoint.calls[-1]["max_completion_tokens"] == 256 and len(endpoint.calls) == 5
    assert "replies are sampled" in ask.notes[-1]


def test_a_wrong_key_is_not_quoted(endpoint, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-secret")
    with pytest.raises(ModelUnavailable, match="Check OPENAI_API_KEY") as caught:
        ask(1)
    assert "secret" not in str(caught.value) + redact("a log with sk-wrong-secret")


def test_there_is_no_default_endpoint(monkeypatch):
    monkeypatch.setattr("openai.OpenAI", lambda **_: pytest.fail("A client was made."))
    with pytest.raises(ModelUnavailable, match="OPENAI_BASE_URL"):
        Chat("openai:m")


def test_a_file_that_is_no_cache_is_left_alone(tmp_path):
    (path := tmp_path / "groups.jsonl").write_text("{}\n" * 100)
    with pytest.raises(InputError, match="Name another file"):
        FileReplies(path)
    assert path.read_text() == "{}\n" * 100


@pytest.mark.parametrize(
    "reply",
    [
        "A man cooks.",
        'Sure! Here is the caption:\n\n"A man cooks."',
        'Here\'s a sentence for all videos: "A man cooks."',
        "<think>\nA dog? No.\n</think>\n\nA man cooks.",
        "A dog? No.</think>A man cooks.",
        "**Caption:** A man cooks.\n\nThis fits, since all are in kitchens.",
        "Video 1 has a dog. All have pans.\nFinal answer: A man cooks.",
        "Let me look.\n1. Video 1 shows a pan.\n2. Video 2 shows a pot.\n\nA man cooks.",
        '```json\n{"caption": "A man cooks."}\n```',
        "It is hard. <answer>A man cooks.</answer>",
        "In both videos, a man cooks. He seems happy.",
        "All of the videos show that a man cooks.",
        "Here is one sentence that is true of every video.\nA man cooks.",
        "Sure thing! A man cooks.",
        "Absolutely! Great question. 'A man cooks.'",
        "Output: _A man cooks._",
        "The common theme is: A man cooks.",
        '{"answer": "A man cooks."}',
        "<|channel|>analysis<|message|>Pans.<|end|><|channel|>final<|message|>A man cooks.",
    ],
)
def test_a_reply_loses_its_preamble_and_reasoning(reply):
    assert caption_in(reply) == "A man cooks." and not is_refusal(reply)


@pytest.mark.parametrize(
    "caption",
    [
        "Mr. Bean waves at 3.5 m.",
        "First responders help.",
        "A man answers: no.",
        "Here is a man.",
        "Dogs chew the boys'",
        "男の人が走る。",
    ],
)
def test_a_plain_caption_stays_whole(caption):
    assert caption_in(caption) == caption


@pytest.mark.parametrize(
    "reply", ["Sorry, that is not possible.", "Please provide the videos.", "No images were given."]
)
def test_a_reply_that_declines_or_asks_for_the_videos_is_a_refusal(reply):
    assert is_refusal(reply)
