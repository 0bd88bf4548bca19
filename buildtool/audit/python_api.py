"""Works out which of Python's symbols the binaries of a wheel may use."""

from dataclasses import dataclass

from buildtool.base.platforms import Platform
from buildtool.base.python_abi import PythonAbi
from buildtool.inputs.python.headers import headers_for


@dataclass(frozen=True)
class PythonApi:
    """Holds a Python ABI, and the symbols that an extension module built for it may import."""

    abi: PythonAbi
    symbols: frozenset[str]


def api_of(abi: PythonAbi | None, platform: Platform) -> PythonApi | None:
    """Returns the symbols that an ABI offers on a platform, or `None` if `abi` is `None`.

    For the stable ABI, a symbol must be stable in the oldest supported version, and that version's
    interpreter must also export it on this platform.
    """
    if abi is None:
        return None
    symbols = headers_for(abi, platform).symbols
    if abi.is_stable:
        symbols &= {name for name, minor in stable_since().items() if minor <= abi.minor}
    return PythonApi(abi, symbols)


def stable_since() -> dict[str, int]:
    """Maps each symbol of the stable ABI to the minor version of Python that added it there."""
    import abi3info

    functions = {symbol.name: each.added.minor for symbol, each in abi3info.FUNCTIONS.items()}
    return functions | {symbol.name: each.added.minor for symbol, each in abi3info.DATAS.items()}
