"""Each module adds, and turns an error of its own language into Python's."""

import importlib

import styles

for name in styles.__buildtool__.extension_names():
    module = importlib.import_module(name)
    assert module.add(1 << 40, 2) == (1 << 40) + 2
    assert module.__name__ == name
    try:
        module.add(1, -1)
    except ValueError as error:
        message = str(error)
    assert message == "negative"
    del message
