name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  everything:
    name: .ci/run
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add clippy rustfmt
      # The checkout belongs to the runner's user, and .ci/packages clones it as root.
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  # These runners have a virtual Metal device and DX12's software device, so the tests run on those back ends too.
  readme:
    name: The README's commands on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      # The compile errors in tests/ui are those of this version.
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update
      - run: cargo +1.95 test --workspace --locked --no-fail-fast
      - name: The tests that need a GPU
        run: cargo +1.95 test --test launches --test algorithms --locked --no-fail-fast -- --ignored --skip a_full_graphics_card
      - run: cargo +1.95 run --release --example tour --locked
