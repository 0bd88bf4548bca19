"""The build systems. All but `sources` and `prebuilt` run a project's own build: see `project`."""
