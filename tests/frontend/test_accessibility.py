from django.test import Client

from tests.axe import serious_faults
from tests.frontend.routes import RULES, every_route
from tests.frontend.site import address_of, make_site
from tests.worker_page import start_working


def opens_as_a_page(response):
    is_download = response.get("Content-Disposition", "").startswith("attachment")
    return "html" in response["Content-Type"] and not is_download


def test_axe_sees_a_fault(page):
    page.set_content("<html lang=en><title>A form</title><input>")
    assert serious_faults(page) == ["label at input"]


def test_axe_finds_no_serious_fault_on_any_page(page, sign_in, tmp_path, owner, with_tiny_models):
    site = make_site(tmp_path, owner)
    faults, checked = [], []

    def check(name):
        checked.append(name)
        faults.extend(f"{name}: {fault}" for fault in serious_faults(page))
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append(f"{name}: wider than the window")

    start_working(page, f"/join/{site.campaign.code}/")
    check("the worker's page, at work")
    page.goto("/no/such/page/")
    check("not found")

    peek = Client()
    peek.force_login(owner)
    pages = [(name, pattern) for name, pattern in every_route() if RULES[name].read]
    for name, pattern in sorted(pages, key=lambda route: RULES[route[0]].read != "stranger"):
        if RULES[name].read != "stranger" and "collections" not in checked:
            sign_in(owner)
        address = address_of(site, name, pattern)
        is_public = RULES[name].read == "stranger"
        if name == "sign-in-link":
            address = "/sign-in/spent/"
        is_page = is_public and name not in ("media", "address-check", "health", "ready")
        if is_page or opens_as_a_page(peek.get(address)):
            page.goto(address, wait_until="networkidle" if name == "v1:docs" else "load")
            if name in ("invitation-link", "enter"):
                page.wait_for_url("**/work/**")
            check(name)
    assert len(checked) > 55
    assert not faults, "\n".join(faults)
