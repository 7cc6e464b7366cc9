"""The stand-in of each app. A new connector's is found by its name, and joins every test that takes `platform`."""

from importlib import import_module


async def start(name, **options):
    return await getattr(import_module(f"tests.standins.{name}"), name.title()).start(**options)
