"""The headings under which the OpenAPI schema lists routes."""

from drf_spectacular.openapi import AutoSchema


class TaggedSchema(AutoSchema):
    def get_tags(self) -> list[str]:
        """A route within a collection goes under its own first segment, such as `campaigns`."""
        within = self.path.partition("/collections/{collection_id}/")[2]
        return [within.partition("/")[0]] if within else super().get_tags()
