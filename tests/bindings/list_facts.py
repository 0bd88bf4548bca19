"""Run by the target's Python: prints C conditions that hold if a package's bindings are right."""

import ctypes
import importlib
import json
import re
import sys
from pathlib import Path

api = importlib.import_module(f"{sys.argv[1]}.api")
tables = importlib.import_module(f"{sys.argv[1]}._bindings").TABLES
facts = []


def literal(data):
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def members(kind):
    for name, member in kind._fields_:
        if name in kind._anonymous_:
            yield from members(member)
        elif not name.startswith("_padding"):
            yield name, member


def describe(spelling, kind):
    facts.append(f"sizeof({spelling}) == {ctypes.sizeof(kind)}")
    if not hasattr(kind, "_fields_"):
        return
    for name, member in members(kind):
        facts.append(f"offsetof({spelling}, {name}) == {getattr(kind, name).offset}")
        describe(f"__typeof__((({spelling} *)0)->{name})", member)
    for name, *_ in kind._bit_fields_:
        setattr(value := kind(), name, -1)
        read = getattr(value, name)
        facts.append(
            f"({{ static {spelling} v; v.{name} = -1;"
            f" !memcmp(&v, {literal(bytes(value))}, sizeof v) && v.{name} == {read}LL; }})"
        )


for name in tables["constants"]:
    value = getattr(api, name)
    if isinstance(value, bytes):
        facts.append(f"!memcmp({name}, {literal(value)}, {len(value) + 1})")
    elif isinstance(value, float):
        facts.append(f"({name}) == {value.hex()}")
    else:
        facts.append(
            f"({name}) == {value}{'U' * (value >= 0)}LL && (({name}) < 0) == {value < 0:d}"
        )

headers = Path(api.__file__).with_name("include").rglob("*.h")
text = "".join(path.read_text("latin-1") for path in headers)
tags = {name: tag for tag, name in re.findall(r"\b(struct|union)\s+(\w+)\s*\{", text)}
for name, meaning in tables["types"].items():
    kind = getattr(api, name)
    is_opaque = meaning and meaning[0] == "record" and not tables["records"][meaning[1]]
    if kind and meaning[0] not in ("enum", "callback") and not is_opaque:
        describe(f"{tags.get(name, '')} {name}".strip(), kind)

json.dump(facts, sys.stdout)
