"""Links each binary with its dependencies, giving it the name and exports that the wheel needs."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from buildtool.base import cache, progress
from buildtool.base.dependency import Dependency
from buildtool.base.errors import CompileError
from buildtool.compile import foreign_cxx, recipe_flags
from buildtool.compile.link import cxx_runtime, exports, linking, symbols
from buildtool.compile.link.cxx_runtime import SharedRuntime
from buildtool.compile.link.model import LinkTarget
from buildtool.compile.model import Artifact, Compiled, merge
from buildtool.compile.steps import Steps
from buildtool.recipe.kinds import exports_of, kind_of
from buildtool.recipe.model import Extension
from buildtool.toolchain import flags, oneshot
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.libraries import names_cxx_library, search_dirs


def link_all(steps: Steps, targets: Sequence[LinkTarget]) -> Compiled:
    """Links the targets in order. A target must be listed after the targets that it needs.

    The C++ binaries share one runtime library if at least two use it and one of the C++ binaries is
    itself shared, or if the wheel shares its runtime with other wheels.
    """
    job = steps.job
    own_flags = {
        t: recipe_flags.parse(job.toolchain, job.inputs, t.binary.ldflags) for t in targets
    }
    in_cxx = [
        t
        for t in targets
        if t.is_cxx
        or any(each.is_cxx for each in job.dependencies(t.binary))
        or any(map(names_cxx_library, own_flags[t]))
    ]
    needed = {each for t in targets if kind_of(t.binary).is_shared for each in t.needs}

    def link_each(runtime: SharedRuntime | None) -> dict[LinkTarget, Compiled]:
        linked: dict[LinkTarget, Compiled] = {}
        for target in targets:
            is_cxx = target in in_cxx
            one = _OneLink(steps, target, is_cxx, target in needed, runtime if is_cxx else None)
            linked[target] = one.run(own_flags[target], linked)
        return linked

    has_library = any(kind_of(target.binary).is_shared for target in in_cxx)
    common = foreign_cxx.common_runtime(job)
    sharers = 1 if common else 2
    is_shared = len(in_cxx) >= sharers and (has_library or common)
    runtime = cxx_runtime.shared(steps) if is_shared else None
    linked = link_each(runtime)
    # Some systems, such as Bazel, link C with the C++ compiler. So only the linked binaries show
    # whether enough of them use the shared runtime. If too few do, all are linked again without it.
    if runtime and sum(runtime.serves(linked[t].artifacts[0].path) for t in in_cxx) < sharers:
        linked = link_each(None)
    results = (r if t.is_listed or t.place else _as_bundled(r) for t, r in linked.items())
    return replace(merge(list(results)), cxx_runtime=common)


def _as_bundled(linked: Compiled) -> Compiled:
    """Turns a linked library into a search folder, from which the audit will bundle it."""
    folders = (*linked.search_dirs, linked.artifacts[0].path.parent)
    return replace(linked, artifacts=(), search_dirs=folders)


@dataclass(frozen=True)
class _OneLink:
    """The link of one target."""

    steps: Steps
    target: LinkTarget
    is_cxx: bool
    is_needed: bool
    """Whether another library of the wheel is linked against this one."""
    runtime: SharedRuntime | None

    def run(self, own_flags: Sequence[Argument], linked: Mapping[LinkTarget, Compiled]) -> Compiled:
        """Links the target, or reuses an earlier link, and checks the result.

        `linked` has the results for the targets that were linked before this one.
        """
        job, binary = self.steps.job, self.target.binary
        kind, name = kind_of(binary), self._file_name()
        dependencies = [
            *job.dependencies(binary),
            *([self.runtime.dependency] if self.runtime else []),
        ]
        # A stub takes the place of its library, so `-lcudart` has nothing left to find.
        stubbed = {f"{stub.lower()}{ending}" for stub in binary.stubs for ending in ("", "_static")}
        own_flags = [f for f in own_flags if f.option != "-l" or f.value.lower() not in stubbed]
        arguments = self._arguments(dependencies, own_flags, linked)
        from_others = [symbol for each in dependencies for symbol in each.exports]
        is_offered = job.plan.settings.package.cxx_interface
        wanted = exports.Wanted(
            exports_of(binary),
            (*from_others, *self.target.also_exported),
            tuple(str(path) for each in dependencies for path in each.libraries),
            keeps_specializations=self.is_cxx and (self.is_needed or is_offered),
        )
        # The tracer sees neither the linker's reads in the cache nor the files that we read on its
        # behalf, so the key includes the content of each input.
        files = [each.value for each in arguments if flags.may_name_file(each)]
        contents = [linking.content_of(path) for path in files]
        words = [each.words for each in arguments]
        key = cache.digest(
            job.toolchain.identity,
            name,
            self.is_cxx,
            wanted,
            words,
            contents,
            self.target.first_link,
            self._run_folders(),
            job.plan.variant,
        )
        entry = self.steps.link(key, lambda to: self._link(to / name, arguments, wanted, files))
        if isinstance(binary, Extension):
            exports.check_module(entry / name, binary)
        exports.check(entry / name, replace(wanted, always=tuple(from_others)))
        if self.is_cxx:
            foreign_cxx.check_binary(job, entry / name)
        import_library = entry / linking.import_library_name(name)
        artifact = Artifact(
            binary.name,
            entry / name,
            kind,
            job.generated.cuda,
            import_library if kind.is_library and import_library.exists() else None,
            exports=(*wanted.patterns, *wanted.always) if wanted.patterns else (),
            folder=self._folder,
            is_listed=self.target.is_listed,
        )
        # The DLL of an import library lies beside it, or in `bin`.
        named = (Path(path) for path in files if not path.endswith((".o", ".obj")))
        beside = (folder for path in named for folder in (path.parent, path.parent.parent / "bin"))
        folders = dict.fromkeys((*search_dirs(arguments, Path()), *beside))
        return Compiled(
            (artifact,),
            search_dirs=tuple(filter(Path.is_absolute, filter(Path.is_dir, folders))),
            components=(
                *job.toolchain.components(is_cxx=self.is_cxx),
                *(component for each in dependencies for component in each.components),
            ),
            runtime_files=tuple(path for each in dependencies for path in each.runtime_files),
            owners={name: owner for each in dependencies for name, owner in each.owners.items()},
            debug_files=symbols.debug_files(entry / name),
        )

    @property
    def _folder(self) -> str:
        return posixpath.dirname(self._place or "")

    @property
    def _place(self) -> str | None:
        binary, plan = self.target.binary, self.steps.job.plan
        return plan.place_of(binary) if isinstance(binary, Extension) else self.target.place

    def _run_folders(self) -> list[str]:
        """Returns the relative folders for the run path: this wheel's binaries, and other wheels'.

        Only programs need the other wheels' folders, since the loader finds them for libraries.
        """
        job = self.steps.job
        plan, cuda = job.plan, job.generated.cuda
        wheels = (f"../{each.wheel.import_name}/lib" for each in job.inputs.prefixes if each.wheel)
        return [plan.way_to(to, cuda, self._folder) for to in (plan.binary_folder(cuda), *wheels)]

    def _file_name(self) -> str:
        plan, binary = self.steps.job.plan, self.target.binary
        if self._place:
            return posixpath.basename(self._place)
        # A library that another one needs gets the package's mark in its name.
        # The system binds a needed name to whichever file of that name the process loaded first,
        # which could otherwise be another package's.
        suffix = f"-{linking.package_mark(plan)}" if self.is_needed else ""
        return kind_of(binary).file_name(plan.platform, binary.name + suffix)

    def _arguments(
        self,
        dependencies: Sequence[Dependency],
        own_flags: Sequence[Argument],
        linked: Mapping[LinkTarget, Compiled],
    ) -> list[Argument]:
        def as_argument(each: Argument | LinkTarget) -> Argument:
            if isinstance(each, Argument):
                return each
            library = linked[each].artifacts[0]
            return flags.input_file(library.import_library or library.path)

        generated = linking.compile_generated(self.steps, self.target.binary, dependencies)
        return [
            *(flags.input_file(path) for each in dependencies for path in each.objects),
            *map(flags.input_file, generated),
            *map(as_argument, self.target.arguments),
            *own_flags,
            *flags.parse(f"-L{folder}" for each in dependencies for folder in each.library_dirs),
            *(flags.input_file(path) for each in dependencies for path in each.libraries),
            *flags.parse(dict.fromkeys(word for each in dependencies for word in each.ldflags)),
        ]

    def _link(
        self, output: Path, arguments: list[Argument], wanted: exports.Wanted, files: Sequence[str]
    ) -> None:
        job, kind = self.steps.job, kind_of(self.target.binary)
        if not self.steps.verify(files):
            raise CompileError(
                f"the disk has damaged the cached objects of {output.name}, so they were removed",
                hint="run the same command again.",
            )
        job.toolchain.prepare(is_cxx=self.is_cxx)
        with cache.scratch() as work, progress.task(f"linking {output.name}"):
            defaults = job.toolchain.release_flags(is_cxx=False, is_program=kind.is_runnable)
            arguments = oneshot.with_sources_compiled(job.toolchain, arguments, defaults, work)

            def link(given: Sequence[Argument], path: Path) -> None:
                traits = {"is_shared": kind.is_shared, "is_cxx": self.is_cxx}
                linking.link(job, given, path, work, run_folders=self._run_folders(), **traits)

            if kind.is_shared:
                arguments = exports.limited(job.toolchain, arguments, wanted, work, link)
            symbols.link(job.plan, link, arguments, output, work)
        if self.runtime:
            self.runtime.bind(output)
