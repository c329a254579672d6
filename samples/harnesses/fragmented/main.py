"""A coding agent with one small function per module, a decorator registry and an import cycle."""

from bot.app.options import parse_options
from bot.core.loop import run

if __name__ == "__main__":
    options = parse_options()
    print(run(options.base_url, options.task))
