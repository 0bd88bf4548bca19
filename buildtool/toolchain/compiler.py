"""Turns parsed flags into a compiler's command, for recipes and for every build system alike."""

from collections.abc import Iterable
from typing import NamedTuple

from buildtool.toolchain.flags import Argument, is_native, value_of, words_of

Words = tuple[str, ...]


class Compiler(NamedTuple):
    """A compiler's program, with the flags to add and to replace on each of its commands.

    It is plain data, so that it can be written into the shims that a build system calls.
    """

    program: Words
    defaults: Words = ()
    """Flags that go first, so that any later flag overrides them."""
    final: Words = ()
    """Flags that go last: the target's own header folders, and those no project may turn off."""
    replacements: tuple[tuple[str, Words], ...] = ()
    """Pairs of a flag's prefix and the words that this compiler takes in place of that flag.

    The first match counts, and `{}` in the words stands for the rest of the flag. A prefix that
    ends in a space matches only the whole flag.
    """
    in_iso_c: Words = ()
    """Further defaults that apply under an ISO C standard such as `c11`, but not `gnu11`."""

    def command(self, arguments: Iterable[Argument]) -> tuple[Words, list[str]]:
        """Returns the program, and the words to pass to it for these arguments.

        Flags such as `-march=native` are left out.
        """
        kept = [each for each in arguments if not is_native(each)]
        defined = {f"-D{each.value.partition('=')[0]}" for each in kept if each.option == "-D"}
        # Drop the default for a macro that the arguments define. A second definition would cause a
        # warning, which a project may have made an error.
        words = [word for word in self.defaults if word.partition("=")[0] not in defined]
        is_ansi = any(each.option == "-ansi" for each in kept)
        standard = value_of(kept, "-std=") or ("c90" if is_ansi else "gnu")
        words += self.in_iso_c if "gnu" not in standard and "++" not in standard else ()
        for argument in kept:
            words += self._replaced(argument)
        return self.program, [*words, *self.final]

    def _replaced(self, argument: Argument) -> Iterable[str]:
        word = argument.words[0]
        is_flag = argument.option and not argument.is_for_linker
        for start, replacement in self.replacements if is_flag else ():
            if f"{word} ".startswith(start):
                return (each.replace("{}", word[len(start) :]) for each in replacement)
        return words_of([argument])
