"""Serializers whose fields come from a declaration of options."""

from typing import Any, ClassVar

from rest_framework import serializers

from groupcap_common.options import Option, options_of


def serializer_field(option: Option) -> serializers.Field:
    kind: Any
    if option.choices:
        kind, limits = serializers.ChoiceField, {"choices": list(option.choices)}
    elif option.kind is bool:
        kind, limits = serializers.BooleanField, {}
    elif option.kind is str:
        # A list's items name things, and so must arrive as they were sent.
        text: Any = {"max_length": option.max_length, "trim_whitespace": not option.many}
        kind, limits = serializers.CharField, text | {"allow_blank": True}
    else:
        bounds: Any = {"min_value": option.minimum, "max_value": option.maximum}
        kind = serializers.IntegerField if option.kind is int else serializers.FloatField
        limits = bounds
    common: dict[str, Any] = {"required": False, "allow_null": option.nullable}
    common["help_text"] = f"{option.label}. {option.help}".strip()
    if option.many:
        return serializers.ListField(child=kind(**limits), **common)
    return kind(**limits, **common)


class OptionsSerializer(serializers.Serializer):
    # A field for each option of `declaration`, and then those that the subclass adds. An option
    # that was not sent is not among the validated data. A docstring would go into the schema.
    declaration: ClassVar[type]
    exclude: ClassVar[tuple[str, ...]] = ()

    def get_fields(self) -> dict[str, serializers.Field]:
        declared = options_of(self.declaration, self.exclude)
        return {one.name: serializer_field(one) for one in declared} | super().get_fields()


class SelfCheckedSerializer(OptionsSerializer):
    # For a declaration that checks its own limits, so that the reply has them in its `detail`.

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for one in options_of(self.declaration, self.exclude):
            if one.kind in (int, float):
                fields[one.name].validators = []
        return fields


def confirmation_field() -> serializers.CharField:
    return serializers.CharField(
        default="", max_length=300, help_text="For an openai: model, the host that it is sent to."
    )
