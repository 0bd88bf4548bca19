# Written by `buildtool ci`. Run that again instead of editing this file.
name: Wheels

on:
  push:
    branches: [main, master]
    tags: ["xla-extra-v*"]
  pull_request:
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  PYTHON_VERSION: "3.13"

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read # to check out the recipes
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # a version may come from a tag
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Fetch the buildtool that every job uses
        env:
          BUILDTOOL_SOURCE: "."
        run: |
          python -m pip wheel --no-deps --wheel-dir "$RUNNER_TEMP/tool" -- "${BUILDTOOL_SOURCE:?}"
          python -m pip install "$RUNNER_TEMP"/tool/*.whl
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: buildtool
          path: ${{ runner.temp }}/tool
          if-no-files-found: error
      - name: List the jobs
        id: matrix
        env:
          RECIPE_1: "recipes/xla-extra/recipe.toml"
        run: |
          matrix=$(buildtool matrix --format github --toolchain zig -- "$RECIPE_1")
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    name: Build ${{ matrix.project }} for ${{ matrix.platform }}
    needs: plan
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    permissions:
      contents: read # to check out the sources
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: buildtool
          path: ${{ runner.temp }}/tool
      - name: Install buildtool
        run: python -m pip install "$RUNNER_TEMP"/tool/*.whl
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/cache
          key: buildtool-${{ matrix.project }}-${{ matrix.platform }}-${{ github.sha }}
          restore-keys: buildtool-${{ matrix.project }}-${{ matrix.platform }}-
          # A release takes nothing from a cache, which other runs can write to.
          lookup-only: ${{ startsWith(github.ref, 'refs/tags/') }}
      - name: Install the emulator, for the programs that the build runs
        if: matrix.build-apt != ''
        env:
          PACKAGES: ${{ matrix.build-apt }}
        run: |
          sudo apt-get update
          xargs sudo apt-get install --yes --no-install-recommends -- <<< "$PACKAGES"
      - name: Build
        env:
          BUILDTOOL_CACHE_DIR: ${{ runner.temp }}/cache
          RECIPE: ${{ matrix.recipe }}
          PLATFORM: ${{ matrix.platform }}
          TOOLCHAIN: ${{ matrix.toolchain }}
        run: >-
          buildtool build --platform "$PLATFORM" --toolchain "$TOOLCHAIN"
          --out "$RUNNER_TEMP/dist" -- "$RECIPE"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist-${{ matrix.project }}-${{ matrix.platform }}
          path: ${{ runner.temp }}/dist/*.whl
          if-no-files-found: error
          compression-level: 0

  test:
    name: Test ${{ matrix.project }} on ${{ matrix.platform }}
    needs: [plan, build]
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.test-runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: buildtool
          path: tool
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist-${{ matrix.project }}-${{ matrix.platform }}
          path: dist
      - name: Install the emulator
        if: matrix.apt != ''
        env:
          PACKAGES: ${{ matrix.apt }}
        run: |
          sudo apt-get update
          xargs sudo apt-get install --yes --no-install-recommends -- <<< "$PACKAGES"
      - name: Test
        if: matrix.container == ''
        run: |
          python -m pip install tool/*.whl
          buildtool test --require-run dist/*.whl
      - name: Test in a container
        if: matrix.container != ''
        env:
          IMAGE: ${{ matrix.container }}
        run: >-
          docker run --rm --volume "$PWD:/job" --workdir /job "$IMAGE"
          sh -ec 'python -m pip install tool/*.whl; buildtool test --require-run dist/*.whl'

  publish:
    name: Publish
    needs: test
    if: github.event_name == 'push' && github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: release
    permissions:
      id-token: write # for trusted publishing
    steps:
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: buildtool
          path: tool
      # Each artifact has the same fallback wheel, and merging would write it from several threads.
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: dist-*
          path: artifacts
      - name: Gather the release
        run: |
          python -m pip install tool/*.whl
          mkdir dist
          find artifacts -type f -exec mv {} dist/ \;
      - name: Publish
        env:
          TARGET: "pypi"
        run: buildtool publish dist --to "$TARGET"
