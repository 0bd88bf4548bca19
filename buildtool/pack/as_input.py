"""Lays out what a recipe built as a prefix, for another recipe that takes it as an input."""

from dataclasses import replace

from buildtool.audit.model import Audited
from buildtool.base import reads
from buildtool.compile.model import Compiled
from buildtool.inputs import wheel_prefix
from buildtool.inputs.model import Inputs
from buildtool.inputs.request import FetchedInput
from buildtool.pack import metadata, package
from buildtool.plan import Plan


def lay_out(user: Plan, plan: Plan, inputs: Inputs, compiled: Compiled) -> FetchedInput:
    """Returns a built recipe as an input: its own prefix, followed by those of its inputs.

    `user` is the plan that takes the input, and the other arguments describe the input's own build.
    Nothing is bundled yet, so a library that several inputs need reaches the final wheel once.
    """
    recipe, unbundled = plan.recipe, Audited(compiled.artifacts)
    manifest = package.platform_manifest(plan, compiled, unbundled, {})
    members = package.native_members(plan, inputs, compiled, unbundled, manifest)
    content = {**{each.name: each.content for each in members}, **compiled.installed}
    content |= {each.name: each.content for each in members if each.name.startswith("lib/")}
    content |= {f"lib/{path.name}": path for path in compiled.runtime_files}
    notices = tuple(recipe.folder / file for file in metadata.license_files(recipe))
    for path in (*notices, *(each for each in content.values() if not isinstance(each, bytes))):
        reads.file(path)
    own = wheel_prefix.component_of(
        recipe.name, recipe.version, recipe.project.get("license"), notices
    )
    prefix = wheel_prefix.from_build(user, manifest, recipe.import_name, content, own)
    # A library that will be bundled brings along every component that was compiled into it.
    inside = () if prefix.wheel else (*inputs.components, *compiled.components)
    owners = {**compiled.owners, **prefix.dependency.owners}
    prefix = replace(
        prefix,
        dependency=replace(prefix.dependency, components=(own, *inside), owners=owners),
        search_dirs=(*inputs.paths(plan.settings.audit.search_dirs), *compiled.search_dirs),
    )
    # A wheel that the input depends on stays a separate wheel only if pip will still install it,
    # through the input's wheel or the user's dependencies. Otherwise it is bundled.
    behind = (
        each
        if prefix.wheel or user.recipe.requirement_on(each.title)
        else replace(each, wheel=None)
        for each in inputs.prefixes
    )
    return FetchedInput(prefix.root, None, (prefix, *behind))
