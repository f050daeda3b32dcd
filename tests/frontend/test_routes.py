"""Walk every route as a stranger, a crowdworker, an outsider and each role."""

import pytest
from django.db import transaction
from django.test import Client

from tests.frontend.routes import PEOPLE, RULES, every_route
from tests.frontend.site import address_of, make_site


def test_every_route_has_a_rule():
    names = [name for name, _ in every_route()]
    assert sorted(names) == sorted(RULES)


@pytest.fixture
def site(tmp_path, owner, with_tiny_models):
    return make_site(tmp_path, owner)


class Visitor:
    def __init__(self, site, person):
        self.client = Client(raise_request_exception=False)
        self.secret = site.worker_token if person == "worker" else None
        if person in site.users:
            self.client.force_login(site.users[person])
            self.secret = site.tokens[person][1]
        self.cookies = self.client.cookies.output(header="", sep=";")

    def outcome(self, method, address):
        """What the request led to. Whatever it changed is taken back."""
        self.client.cookies.clear()
        headers = {}
        if not address.startswith("/api/") or address.endswith("/docs/"):
            self.client.cookies.load(self.cookies)
        elif self.secret:
            headers["Authorization"] = f"Bearer {self.secret}"
        with transaction.atomic():
            response = self.client.generic(method, address, headers=headers)
            transaction.set_rollback(True)
        if response.status_code == 401 or "/sign-in/?next=" in response.get("Location", ""):
            return "must sign in"
        known = {403: "forbidden", 404: "not found", 405: "not offered", 500: "crashed"}
        return known.get(response.status_code, "let in")


def expected(least, person):
    if PEOPLE.index(person) >= PEOPLE.index(least):
        return "let in"
    if person in ("stranger", "worker"):
        return "must sign in"
    return "not found" if person == "outsider" else "forbidden"


def changing_methods(pattern):
    view = getattr(pattern.callback, "cls", None)
    offered = [verb for verb in ("post", "put", "patch", "delete") if hasattr(view, verb)]
    return [verb.upper() for verb in offered] or ["POST"]


def test_each_person_gets_what_their_role_allows(site):
    visitors = {person: Visitor(site, person) for person in PEOPLE}
    faults = []
    for name, pattern in every_route():
        rule = RULES[name]
        wishes = [("GET", rule.read), *((verb, rule.write) for verb in changing_methods(pattern))]
        for method, least in wishes:
            for person in PEOPLE if least else ["owner"]:
                address = address_of(site, name, pattern, person)
                want = expected(least, person) if least else "not offered"
                if (got := visitors[person].outcome(method, address)) != want:
                    faults.append(f"{method} {name} as {person}: {got}, not {want}")

            # Owning one collection must not open another's rows by their numbers.
            own = address_of(site, name, pattern, collection=site.elsewhere)
            rows = set(pattern.pattern.converters) - {"collection_id"}
            if least and rows and "/collections/" in own:
                got = visitors["outsider"].outcome(method, own)
                if got != "not found":
                    faults.append(f"{method} {name} through another collection: {got}")
    assert not faults, "\n".join(faults)
