"""Which of Python's symbols the binaries of a wheel may use."""

from dataclasses import dataclass

import abi3info

from buildtool.base.platforms import Platform
from buildtool.base.python_abi import PythonAbi
from buildtool.inputs.python.headers import headers_for


@dataclass(frozen=True)
class PythonApi:
    abi: PythonAbi
    symbols: frozenset[str]


def api_of(abi: PythonAbi | None, platform: Platform) -> PythonApi | None:
    """A symbol of the stable ABI has to be in the oldest interpreter too, on this platform."""
    if abi is None:
        return None
    symbols = headers_for(abi, platform).symbols
    if abi.is_stable:
        symbols &= {name for name, minor in stable_since().items() if minor <= abi.minor}
    return PythonApi(abi, symbols)


def stable_since() -> dict[str, int]:
    """The minor version with which each symbol entered the stable ABI."""
    functions = {symbol.name: each.added.minor for symbol, each in abi3info.FUNCTIONS.items()}
    return functions | {symbol.name: each.added.minor for symbol, each in abi3info.DATAS.items()}
