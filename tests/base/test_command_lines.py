"""The reading of compiler command lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildtool.toolchain.flags import parse, words_of
from buildtool.toolchain.response_files import response_text

OPTIONS = ("-o", "-I", "-l", "-Xlinker", "-Wl,", "-Wl,-soname", "-Wl,--version-script=", "-x", "-")
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0\r@"), max_size=8)
WORDS = st.lists(st.builds(str.__add__, st.sampled_from(("", *OPTIONS)), TEXT), max_size=8)


def meaning(arguments):
    return [(argument.option, argument.value) for argument in arguments]


@given(WORDS)
def test_any_command_line_parses_and_settles_after_one_rewriting(words):
    once = words_of(parse(words))
    assert meaning(parse(words_of(parse(once)))) == meaning(parse(once))


@given(WORDS)
def test_a_response_file_means_what_its_words_do(tmp_path, words):
    (tmp_path / "words").write_text(response_text(words), encoding="utf-8")
    assert parse([f"@{tmp_path / 'words'}"]) == parse(words)


@pytest.mark.parametrize(
    "spelling",
    [
        "-Wl,--version-script=a.map",
        "-Wl,--version-script,a.map",
        "-Wl,-version-script -Wl,a.map",
        "-Xlinker --version-script -Xlinker a.map",
    ],
)
def test_a_linker_option_keeps_its_value_however_it_is_spelt(spelling):
    assert meaning(parse(spelling.split())) == [("-Wl,version-script", "a.map")]


def test_the_linkers_own_response_file_is_read_too(tmp_path):
    (tmp_path / "symbols").write_text("-U _first\n-U _second\n")
    parsed = parse(["-Wl,@symbols", "-UMACRO"], str(tmp_path), seen := [])
    assert words_of(parsed) == ["-Wl,-U,_first", "-Wl,-U,_second", "-UMACRO"]
    assert seen == [str(tmp_path / "symbols")]
