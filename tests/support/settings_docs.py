"""`python -m tests.support.settings_docs` writes docs/settings.md."""

from pathlib import Path
from typing import Literal, get_args, get_origin

from firstspin.settings import Settings
from firstspin.settings.gateway import GatewaySettings
from firstspin.settings.kafka import KafkaSettings
from firstspin.settings.monitor import MonitorSettings
from firstspin.settings.radio import RadioSettings
from tests.support import ROOT

PAGE = ROOT / "docs/settings.md"
GROUPS = {
    "General": Settings,
    "The gateway": GatewaySettings,
    "The radio": RadioSettings,
    "The monitor": MonitorSettings,
    "Kafka": KafkaSettings,
}
INTRODUCTION = """\
# Settings

<!-- Generated from shared/firstspin/settings/ by `python -m tests.support.settings_docs`. -->

Settings are environment variables, read when a process starts. An empty one counts as unset, and a
bad value stops the process with the variable's name. Give every service the same settings.
`fetch-lastfm` alone reads `FIRSTSPIN_LASTFM_API_KEY`.
"""


def row_of(variable, field):
    default = field.get_default(call_default_factory=True)
    if isinstance(default, Path):
        default = "~" / default.relative_to(Path.home())
    shown = "" if default in (None, "") else f"`{str(default).lower().removesuffix('.0')}`"
    meaning = field.description
    if get_origin(field.annotation) is Literal:
        shown = f"`{default}`"
        meaning += f" One of {', '.join(f'`{each}`' for each in get_args(field.annotation))}."
    return f"| `{variable.upper()}` | {shown} | {meaning} |"


def generated():
    lines = [INTRODUCTION]
    for title, group in GROUPS.items():
        prefix = group.model_config["env_prefix"]
        lines += [f"## {title}\n", "| Variable | Default | Meaning |", "|---|---|---|"]
        lines += [row_of(prefix + name, field) for name, field in group.model_fields.items()]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(generated())
