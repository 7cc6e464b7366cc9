"""The command line. Each branch imports only what it needs, since both are on the way to a first answer."""

import argparse
import gc
import os
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m farhand.agent", description="Farhand's built-in ACP agent.")
    parser.add_argument("--state", type=Path, metavar="DIR", help="where conversations are stored")
    parser.add_argument("--base-url", default="", metavar="URL", help="default: OLLAMA_HOST, or Ollama's usual address")
    parser.add_argument("--model", default="", metavar="NAME", help="default: the first one that can call tools")
    parser.add_argument("--api-key-env", default="", metavar="VAR", help="the variable that holds the endpoint's key")
    parser.add_argument("--context-tokens", type=int, default=0, metavar="N", help="default: ask the server")
    parser.add_argument("--local-only", action="store_true", help="use no endpoint or model off this computer")
    parser.add_argument("--describe", action="store_true", help="print the endpoint's state as JSON and exit")
    flags = parser.parse_args()
    if flags.state is None and not flags.describe:
        parser.error("--state is required")
    if flags.context_tokens < 0:
        parser.error("--context-tokens cannot be negative")

    gc.disable()  # imports make many objects and no garbage
    import asyncio

    from farhand.agent.endpoint import Options

    options = Options(
        base_url=flags.base_url,
        ollama_host=os.environ.get("OLLAMA_HOST", ""),
        model=flags.model,
        key_variable=flags.api_key_env,
        key=_take_key(flags.api_key_env),
        context_tokens=flags.context_tokens,
        local_only=flags.local_only,
    )
    if flags.describe:
        import msgspec

        from farhand.agent.catalog import describe

        sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(describe(options))) + b"\n")
        return

    import pydantic

    # The ACP library defines hundreds of models, and this program meets a few dozen: build each on first use.
    pydantic.BaseModel.model_config["defer_build"] = True
    from farhand.agent.server import serve

    gc.freeze()
    gc.enable()
    asyncio.run(serve(flags.state.absolute(), options))


def _take_key(variable: str) -> str:
    """Remove the key from the environment, under every name that it has there, so that no command inherits it."""
    key = os.environ.get(variable, "").strip()
    for name, value in list(os.environ.items()):
        if key and value.strip() == key:
            del os.environ[name]
    return key


if __name__ == "__main__":
    main()
