"""Fills the templates beside this module, whose gaps are written `@name@`."""

import re
from pathlib import Path


def render(template: str, **values: str) -> bytes:
    """Returns a filled template. Values go in unchanged, so the caller must quote them."""
    text = (Path(__file__).with_name("templates") / f"{template}.in").read_text(encoding="utf-8")
    return re.sub(r"@(\w+)@", lambda gap: values[gap[1]], text).encode()
