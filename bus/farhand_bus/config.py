"""Reading `config.toml`."""

import logging
import os
import tomllib

import msgspec

from farhand_bus.disk import Watched
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_schemas.settings import Settings


def text(home: Home) -> str:
    try:
        return home.config.read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise FarhandError(f"{home.config} is not UTF-8 text. Save it as UTF-8.") from None


def parse(toml: str) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(toml), Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise FarhandError(f"config.toml: {str(error).replace('$.', '')}") from None


def read(home: Home) -> Settings:
    return parse(text(home))


def watch(home: Home) -> Watched[Settings]:
    """The current settings. While the file has a mistake, the last good ones stay in force."""
    good: Settings | None = None

    def load() -> Settings:
        nonlocal good
        try:
            good = read(home)
        except FarhandError as error:
            if good is None:
                raise
            logging.warning("Keeping the earlier settings. %s", error)
        return good

    return Watched(home.config, load)


def project_folders(settings: Settings) -> dict[str, str]:
    """Each project's folder, resolved, as the gate and the events name it."""
    return {name: os.path.realpath(os.path.expanduser(project.path)) for name, project in settings.project.items()}
