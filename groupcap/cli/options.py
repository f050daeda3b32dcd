"""Commands whose flags come from a declaration of options."""

import pkgutil
from functools import cached_property
from typing import Any

import click

from groupcap_common.options import Option, options_of


def flag_of(option: Option, *, with_default: bool = True) -> click.Option:
    """Without its default, a flag that is not given has the value None."""
    name = option.flag or f"--{option.name.replace('_', '-')}"
    details: dict[str, Any] = {"help": f"{option.label}. {option.help}".strip()}
    details["default"] = option.default if with_default else None
    details["show_default"] = option.default not in ("", ())
    if option.kind is bool:
        name += f"/--no-{name[2:]}" if option.default else ""
        return click.Option([name, option.name], is_flag=True, **details)
    kind = click.Choice(list(option.choices)) if option.choices else option.kind
    return click.Option([name, option.name], type=kind, multiple=option.many, **details)


class OptionsCommand(click.Command):
    """A flag for each option of `declaration`: one "module:Class", or several with spaces between.

    It is imported only when this command is used, so that the others start quickly.
    """

    def __init__(
        self, *arguments: Any, declaration: str, with_defaults: bool = True, **options: Any
    ) -> None:
        super().__init__(*arguments, **options)
        self._declaration, self._with_defaults = declaration, with_defaults

    @cached_property
    def _flags(self) -> list[click.Option]:
        own = [str(parameter.name) for parameter in self.params]
        classes = map(pkgutil.resolve_name, self._declaration.split())
        declared = [one for each in classes for one in options_of(each, exclude=own)]
        return [flag_of(one, with_default=self._with_defaults) for one in declared]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._flags, *super().get_params(ctx)]
