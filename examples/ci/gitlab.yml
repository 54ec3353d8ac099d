# For .gitlab-ci.yml of a project that calls driftlock_add_backend. Set the variable DRIFTLOCK_ARCHIVE
# to the address of driftlock's archive and, if you have a runner tagged gpu, HAS_GPU_RUNNER to true.
.kernels:
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates cmake curl g++ git libgtest-dev librapidcheck-dev ninja-build
    - mkdir -p .driftlock && curl -fsSL "$DRIFTLOCK_ARCHIVE" | tar -xz --strip-components=1 -C .driftlock
  artifacts:
    when: always
    reports:
      junit: build/report.xml
    paths:
      - build/**/driftlock-failures

emulated:
  extends: .kernels
  image: debian:12
  script:
    - cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$PWD/.driftlock" && cmake --build build
    - ctest --test-dir build --no-tests=error --output-on-failure --output-junit report.xml

# The default targets suit a T4 and all later cards. An image with CUDA 13 needs driver 580 or later.
gpu:
  extends: .kernels
  image: nvidia/cuda:12.6.3-devel-ubuntu24.04
  tags: [gpu]
  rules:
    - if: $HAS_GPU_RUNNER == "true"
  script:
    - cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$PWD/.driftlock" -DDRIFTLOCK_REQUIRE=cuda && cmake --build build
    - ctest --test-dir build --no-tests=error --output-on-failure --output-junit report.xml -R /cuda
