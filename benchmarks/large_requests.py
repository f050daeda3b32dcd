"""The requests that `benchmarks.routes` sends to its large collection."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.urls import reverse

from annotation.services.workers import identity
from benchmarks.large_collection import things_of
from curation.services.review.review_queue import bulk_captions
from tests.frontend.routes import RULES, every_route

# Further query strings for a route, where they ask for other work.
VARIANTS = {
    "videos": [
        *("q=person", "q=absent", "status=ungrouped", "status=missing", "status=blank"),
        *("page=5000", "sort=split&page=5000", "sort=caption_count&page=20000"),
        *("sort=-clip__duration", "sort=-clip__duration&page=5000"),
    ],
    "v1:videos": ["q=rowing+dog", "similar_to={video_id}"],
    "groups": ["q=person", "sort=ter&page=16000", "source=crowd", "video={video_id}"],
    "v1:groups": ["state=passed&sort=-abstractness", "worker=W-0000000007", "page=last"],
    "review-group": ["split=val&min_ter=2", "q=person"],
    "v1:review": ["page=last"],
    "review-bulk": ["state=passed", "video={video_id}"],
    "missing-clips": ["page=800", "format=csv", "format=json"],
    "campaign-new": ["only_failed=true"],
}


class Request(NamedTuple):
    method: str
    route: str
    address: str
    body: Any = None

    @property
    def label(self) -> str:
        return " ".join([self.method, self.route, *self.address.split("?")[1:]])


def _changes(things: dict[str | None, Any]) -> list[tuple[str, str, Any]]:
    """The API stands for the pages' forms, which call the same services."""
    collection, video_id = things["collection"], things["video"].video_id
    trained_on = collection.videos.filter(split="train").order_by("-pk")[:3]
    ids = list(trained_on.values_list("video_id", flat=True))
    why = {"reason": "Measuring"}
    pending = bulk_captions(collection, {}).count()
    return [
        ("POST", "work-turn", {}),
        ("PATCH", "v1:collection", {"description": "Large"}),
        ("PATCH", "v1:video-caption", {"text": "A person is rowing"}),
        ("POST", "v1:splits", {"splits": {video_id: "val"}}),
        ("POST", "v1:deletions", {"videos": [video_id]}),
        ("POST", "v1:groups", {"videos": ids}),
        ("POST", "v1:caption-decide", {"action": "accept", "version": things["group"].version}),
        ("POST", "v1:review-bulk", {"action": "accept", "count": pending}),
        ("POST", "v1:campaigns", {"include_captioned": True}),
        ("PATCH", "v1:campaign", {"state": "closed"}),
        ("PUT", "v1:worker", why | {"blocked": True}),
        ("POST", "v1:worker-send-back", why),
        *(("POST", f"v1:{name}", {}) for name in ("groupings", "mine", "filter", "audit")),
        *(("POST", f"v1:{name}", {}) for name in ("releases", "release-report", "cluster-trees")),
        *(("POST", f"v1:{name}", {}) for name in ("video-describe", "group-draft", "repair")),
        ("POST", "v1:runs", {"model": "consensus"}),
        ("POST", "v1:deletions", {"videos": [video_id], "confirm": True}),
    ]


def every_request() -> Iterator[Request]:
    """A GET of each route whose ids the collection can fill in, and then some changes."""
    things = things_of()
    plain = {
        "collection_id": things["collection"].pk,
        "pseudonym": things["worker"].pseudonym,
        "group_id": things["group"].pk,
        "campaign_id": things["campaign"].pk,
        "code": things["campaign"].code,
        "name": "train.jsonl",
    }
    plain |= {key: things[key].pk for key in ("old", "first", "second") if things.get(key)}
    token = identity.worker_token(things["campaign"], things["worker"].key)
    addresses = {"work-turn": reverse("work-turn", args=[token])}
    for name, pattern in every_route():
        values = plain | ({"pk": thing.pk} if (thing := things.get(RULES[name].thing)) else {})
        if values.keys() >= (keys := pattern.pattern.converters.keys()):
            addresses[name] = reverse(name, kwargs={key: values[key] for key in keys})
    for name, address in addresses.items():
        if RULES[name].read:
            yield Request("GET", name, address)
        for query in VARIANTS.get(name, ()):
            yield Request(
                "GET", name, f"{address}?{query.format(video_id=things['video'].video_id)}"
            )
    editable = [plain["collection_id"], things["editable_group"].pk]
    yield Request("GET", "group", reverse("group", args=editable))
    for method, name, body in _changes(things):
        if name in addresses:
            yield Request(method, name, addresses[name], body)


def unmeasured_routes(requests: Sequence[Request]) -> list[str]:
    """The routes that answer a GET and got none, and how many that change things got nothing."""
    read = {one.route for one in requests if one.method == "GET"}
    changed = {one.route for one in requests if one.method != "GET"}
    others = sum(bool(rule.write) and name not in changed for name, rule in RULES.items())
    unread = [name for name, rule in RULES.items() if rule.read and name not in read]
    return [*unread, f"and the changes of {others} routes"]
