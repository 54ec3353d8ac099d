# For .github/workflows/ of a project that calls driftlock_add_backend. Set the repository's variable
# DRIFTLOCK_ARCHIVE to the address of driftlock's archive and, if you have a runner with a GPU,
# GPU_RUNNER to its label.
name: kernels
on:
  push:
    branches: [main, master]
  pull_request:
permissions:
  actions: read
  contents: write # For the branch that keeps the history.
  security-events: write # For the findings, which appear beside their source lines.
env:
  DRIFTLOCK_ARCHIVE: ${{ vars.DRIFTLOCK_ARCHIVE }}

jobs:
  emulated:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates cmake curl g++ git libgtest-dev librapidcheck-dev make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: mkdir -p .driftlock && curl -fsSL "$DRIFTLOCK_ARCHIVE" | tar -xz --strip-components=1 -C .driftlock
      - uses: ./.driftlock/share/driftlock/gate
      - if: ${{ !cancelled() }}
        run: ctest --test-dir build --no-tests=error --output-on-failure --output-junit report.xml
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: ctest
          path: |
            build/report.xml
            build/**/driftlock-failures

  # The default targets suit a T4 and all later cards. CUDA 13 needs driver 580 or later.
  gpu:
    if: vars.GPU_RUNNER != ''
    runs-on: ${{ vars.GPU_RUNNER }}
    steps:
      - uses: actions/checkout@v4
      - run: mkdir -p .driftlock && curl -fsSL "$DRIFTLOCK_ARCHIVE" | tar -xz --strip-components=1 -C .driftlock
      - uses: ./.driftlock/share/driftlock/gate
        with:
          name: driftlock-gpu
          build: cmake -B build -DCMAKE_BUILD_TYPE=Release -DDRIFTLOCK_REQUIRE=cuda && cmake --build build
          history-branch: driftlock-history-gpu
      - if: ${{ !cancelled() }}
        run: ctest --test-dir build --no-tests=error --output-on-failure -R /cuda
