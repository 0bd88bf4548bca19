"""Names the folders and files of a build tree."""

from dataclasses import dataclass
from pathlib import Path

from buildtool.inputs.prefix import INSTALL_PREFIX


@dataclass(frozen=True)
class Layout:
    """The paths inside one build tree."""

    folder: Path
    """The tree's own folder, which is kept between runs."""

    @property
    def mirror(self) -> Path:
        """The copy of the project's source."""
        return self.folder / "source"

    @property
    def generated(self) -> Path:
        """The prefix that holds the stubs and generated headers, in `lib` and `include`."""
        return self.folder / "prefix"

    @property
    def build_dir(self) -> Path:
        return self.folder / "build"

    @property
    def stage(self) -> Path:
        """The `DESTDIR` of the installation. It starts empty."""
        return self.folder / "stage"

    @property
    def configure_log(self) -> Path:
        """The file with what the project printed while it looked for its dependencies."""
        return self.folder / "configure.log"

    @property
    def installed(self) -> Path:
        """The install prefix inside `stage`."""
        return self.stage / INSTALL_PREFIX.lstrip("/")
