"""Tags and filters that several pages share."""

from string import ascii_uppercase
from typing import Any

from django import template

from curation.media_addresses import clip_addresses
from curation.models import Video
from frontend.access import CollectionRequest
from frontend.navigation import navigation

register = template.Library()


@register.inclusion_tag("frontend/parts/navigation.html")
def collection_navigation(request: CollectionRequest) -> dict[str, Any]:
    return {"navigation": navigation(request)}


@register.inclusion_tag("frontend/parts/clip.html")
def clip(video: Video, mode: str = "hover") -> dict[str, Any]:
    """A video that plays on `hover`, by itself (`auto`) or with `controls`. Select its clip too."""
    addresses = clip_addresses(video.clip) if video.clip else None
    return {"video": video, "addresses": addresses, "mode": mode}


@register.filter
def score(value: float | None, digits: int = 2) -> str:
    """An unknown score is a dash, never a zero."""
    return "\N{EN DASH}" if value is None or value == "" else f"{value:z.{digits}f}"


@register.filter
def percent(share: float, digits: int = 1) -> str:
    return f"{share:.{digits}%}"


@register.filter
def letter(number: int) -> str:
    """References go by letter, so that none is mistaken for the target of its number."""
    return ascii_uppercase[number - 1]


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if minutes else f"{rest} s"
    return f"{minutes // 60} h {minutes % 60} min"
