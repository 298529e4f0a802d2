"""The `casenote bench` commands: every command that a module of this package defines."""

import importlib
import pkgutil

import click

from casenote.cli.common import store_options


@click.group()
@store_options
def bench() -> None:
    """Measure recall, learning and speed. Benchmarks use throwaway stores."""


for _module in pkgutil.iter_modules(__path__):
    for _value in vars(importlib.import_module(f"{__name__}.{_module.name}")).values():
        if isinstance(_value, click.Command):
            bench.add_command(_value)
