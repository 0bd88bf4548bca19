"""The package's exceptions. A wrong type or shape raises `TypeError` or `ValueError` instead."""


class XlaError(RuntimeError):
    """XLA could not compile, load or run a program."""


class PluginError(XlaError):
    """The PJRT plugin is missing, or is not one that can be used."""


class CudaError(RuntimeError):
    """The CUDA driver is missing, or refused a call."""


class EnzymeError(RuntimeError):
    """`grad` could not read or differentiate a program. The message says where and why."""


class KernelAssertionError(AssertionError, ValueError):
    """An `assert` in a kernel failed on the values given. The device is still usable."""


for _error in (XlaError, PluginError, CudaError, EnzymeError, KernelAssertionError):
    _error.__module__ = __package__
