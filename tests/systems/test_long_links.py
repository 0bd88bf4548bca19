"""A project's link whose arguments do not fit on a command line."""

from support.cli import write_files
from support.projects import build, member


def test_it_keeps_all_its_arguments_and_microsofts_spelling_of_headers_works(tmp_path):
    padding = " ".join(f"-L{number:0200}" for number in range(150))
    files = {
        "recipe.toml": """
            project = { name = "long", version = "1" }
            build.system = "script"
            library = [{ name = "long" }]
        """,
        "Makefile": f"liblong.dll:\n\t$(CC) -shared long.c {padding} -o $@\n",
        "long.c": "#include <Windows.h>\nDWORD its_process(void) { return GetCurrentProcessId(); }",
    }
    result = build(write_files(tmp_path, files), "--platform", "win-x64")[0]["win-x64"]
    assert b"its_process" in member(result["file"], "long.dll")
