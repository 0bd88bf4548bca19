"""Completes a draft with the project's name, version and licence."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.metadata import parse_email
from packaging.version import InvalidVersion, Version

from buildtool.base import tables
from buildtool.inputs.licenses import license_files_in
from buildtool.recipe.find import PYPROJECT_FILE
from buildtool.scaffold.draft import Draft, Project

_FIRST_VERSION = "0.1.0"
# The first phrase that a licence file contains names its licence, so the order matters. Only
# letters and digits are compared.
_PHRASES = {
    "libpng-2.0": "png reference library license version 2",
    "MPL-2.0": "mozilla public license version 2 0",
    "LGPL-2.1-or-later": "gnu lesser general public license version 2 1",
    "LGPL-3.0-or-later": "gnu lesser general public license version 3",
    "GPL-2.0-or-later": "gnu general public license version 2 june",
    "GPL-3.0-or-later": "gnu general public license version 3 29 june",
    "Apache-2.0": "apache license version 2 0",
    "BSL-1.0": "boost software license",
    "Unlicense": "this is free and unencumbered software released into the public domain",
    "CC0-1.0": "cc0 1 0 universal",
    "MIT": "permission is hereby granted free of charge to any person obtaining a copy",
    "ISC": "distribute this software for any purpose with or without fee is hereby granted",
    "Zlib": "altered source versions must be plainly marked as such",
    "BSD-4-Clause": "all advertising materials mentioning features or use of this software",
    "BSD-3-Clause": "to endorse or promote products derived from this software",
    "BSD-2-Clause": "redistribution and use in source and binary forms with or without",
}


def with_identity(draft: Draft, project: Project) -> Draft:
    """Returns the draft with a name, a version and, if one can be found, a licence.

    The name and version come from the build files, or else from Python's metadata, or else from the
    folder's name. The licence comes from the metadata, or else from a licence file's text.
    """
    name, version, terms = _in_python_metadata(project)
    guesses = []
    if not (name := draft.name or name):
        name = project.stem
        guesses.append("the name, from the folder's")
    if not (version := _normal(draft.version) or _normal(version)):
        version = _normal(project.version_in_name)
        guesses.append("the version, from the folder's name" if version else "the first version")
    if not (terms := _expression(terms)):
        terms, file = _in_license_text(project)
        if terms and not draft.inherited:
            guesses.append(f"the licence {terms}, from the words of {file}")
    return replace(
        draft,
        name=name,
        version=version or _FIRST_VERSION,
        license=terms,
        guesses=(*guesses, *draft.guesses),
    )


def _in_python_metadata(project: Project) -> tuple[str, str, str]:
    """Returns the name, version and licence in PKG-INFO or pyproject.toml. Each may be empty."""
    fields = parse_email(project.read(PurePosixPath("PKG-INFO")))[0]
    stated = (fields.get("name"), fields.get("version"))
    found = (*stated, fields.get("license_expression") or fields.get("license"))
    if project.has(PYPROJECT_FILE):
        table = tables.read_toml(project.folder / PYPROJECT_FILE).get("project")
        if isinstance(table, dict) and not fields.get("name"):
            found = (table.get("name"), table.get("version"), table.get("license"))
    name, version, terms = (each if isinstance(each, str) else "" for each in found)
    return name, version, terms


def _in_license_text(project: Project) -> tuple[str, str]:
    """Returns the first licence that is recognised and the name of its file, or empty strings."""
    for file in sorted(license_files_in(project.folder), key=_rank):
        path = PurePosixPath(file.relative_to(project.folder).as_posix())
        words = " ".join(re.findall(r"[a-z0-9]+", project.read(path).lower()))
        if terms := next((name for name, phrase in _PHRASES.items() if phrase in words), None):
            return terms, file.name
    return "", ""


def _rank(file: Path) -> tuple[bool, int]:
    """Orders licence files: `LESSER` ones first, and then the shortest name.

    An LGPL project also ships a copy of the GPL, whose file has the shorter name.
    """
    return "LESSER" not in file.name.upper(), len(file.name)


def _expression(stated: str) -> str:
    with suppress(InvalidLicenseExpression):
        return canonicalize_license_expression(stated[:200])
    return ""


def _normal(stated: str) -> str:
    with suppress(InvalidVersion):
        return Version(stated[:100]).public
    return ""
