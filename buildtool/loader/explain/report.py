"""Formats the diagnosis as one screen of text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .. import Package
from ..errors import printable
from . import wording
from .diagnosis import Record, examine

_LABEL_WIDTH = 12


def diagnose(package: Package) -> str:
    """Tries to load everything, and returns the report."""
    return render(package, examine(package))


def render(package: Package, record: Record) -> str:
    """Returns the text for a record from `diagnosis.examine`."""
    lines = [f"{package.title}: {'loads' if record['available'] else 'does NOT load'}"]
    for label, first, *rest in _sections(package, record):
        lines.append(f"{label + ':':<{_LABEL_WIDTH - 1}} {first}")
        lines += [" " * _LABEL_WIDTH + line for text in rest for line in text.splitlines()]
    return printable("\n".join(lines))


def _sections(package: Package, record: Record) -> Iterator[list[str]]:
    """Yields each section as a list of its label and its lines."""
    wheel = record["wheel"]
    yield ["Machine", record["machine"]["description"]]
    yield ["Python", str(record["machine"]["python"])]
    traits = [wheel["platform"] or "the fallback, which has no library"]
    traits += [f"CUDA {major}" for major in wheel["cuda_majors"]]
    traits += [f"needs {feature}" for feature in wheel["cpu_features"]]
    yield ["Wheel", ", ".join(traits), wheel["folder"], *_error_lines(wheel["error"])]
    yield ["Built for", wording.built_for(package.manifest)]
    if record["environment"]:
        yield ["Variables", *(f"{name}={value}" for name, value in record["environment"].items())]
    shown = []
    for library in record["libraries"]:
        state = "loaded" if library["loaded"] else "NOT loaded"
        where = f" from {library['source']}: {library['path']}" if library["path"] else ""
        # With no build for the machine, every library has the same error.
        error = None if library["error"] in shown else library["error"]
        shown.append(error)
        yield ["Library", f"{library['name']}, {state}{where}", *_error_lines(error)]
    for module in record["extensions"]:
        state = f"imported: {module['path']}" if module["loaded"] else "NOT imported"
        yield ["Module", f"{module['name']}, {state}", *_error_lines(module["error"])]
    if record["cuda"]:
        yield from _cuda(record["cuda"], any(stub["name"] == "cuda" for stub in record["stubs"]))
    for stub in record["stubs"]:
        yield _stub(stub)


def _error_lines(error: Record | None) -> list[str]:
    return [f"{error['type']}: {error['message']}"] if error else []


def _cuda(cuda: Record, has_driver_stub: bool) -> Iterator[list[str]]:
    if cuda["choice"]:
        yield ["CUDA", f"using the build for CUDA {cuda['major']}, because {cuda['choice']}"]
    if has_driver_stub and not cuda["driver"]:
        return
    version = f"supports CUDA {cuda['driver_version']}: " if cuda["driver_version"] else ""
    problem = [f"Problem: {cuda['problem']}"] if cuda["problem"] else []
    yield ["Driver", f"{version}{cuda['driver'] or 'none'}", *problem]
    counts: Counter[str] = Counter(cuda["devices"])
    if counts:
        yield [
            "Devices",
            ", ".join(f"{n} x {name}" for name, n in counts.items()),
        ]


def _stub(stub: Record) -> list[str]:
    if stub["error"] is None:
        lines = [f"{stub['title']}, opened from {stub['source']}: {stub['path']}"]
        lines += [f"after {path}" for path in stub["needs"]]
        lines += [f"passed over {path}: it {why}" for path, why in stub["passed_over"].items()]
        places = [each["place"] for each in stub["looked_in"] if each["place"] != stub["source"]]
        lines += [f"no full set in: {', '.join(places)}"] if places else []
    else:
        lines = [f"{stub['title']}, NOT opened", *stub["error"].split("; ")]
        lines = [line for line in lines if not line.endswith("` tells more")]
        lines += [stub["cause"]] if stub["cause"] else []
        places = [each["place"] + _folders(each["folders"]) for each in stub["looked_in"]]
        lines += [f"looked in: {', '.join(places)}"] if places else []
    return ["Stub", *lines]


def _folders(folders: list[str]) -> str:
    """Names the first folder and counts the rest. `--json` lists them all."""
    more = f" and {len(folders) - 1} more" if len(folders) > 1 else ""
    return f" ({folders[0]}{more})" if folders else ""
