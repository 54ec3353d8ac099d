# For .gitlab-ci.yml of a project that calls driftlock_add_backend. Set the variable DRIFTLOCK_ARCHIVE
# to the address of driftlock's archive and, if you have a runner tagged gpu, HAS_GPU_RUNNER to true.
# To keep a history, let the job token push to the repository, and set KEEP_HISTORY to true.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $KEEP_HISTORY == "true"
      variables:
        HISTORY: driftlock-history
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

.kernels:
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates cmake curl g++ git libgtest-dev librapidcheck-dev make
    - mkdir -p .driftlock && curl -fsSL "$DRIFTLOCK_ARCHIVE" | tar -xz --strip-components=1 -C .driftlock
  script:
    - .driftlock/bin/driftlock-gate --base "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$CI_COMMIT_BEFORE_SHA}" --build "$BUILD" --history "${HISTORY:+$HISTORY-$CI_JOB_NAME_SLUG}"
    - ctest --test-dir build --no-tests=error --output-on-failure --output-junit ../driftlock-reports/ctest.xml -R "${TESTS:-.}"
  artifacts:
    when: always
    expose_as: driftlock reports
    paths:
      - driftlock-reports/
    reports:
      junit: driftlock-reports/*.xml

emulated:
  extends: .kernels
  image: debian:12

# The default targets suit a T4 and all later cards. An image with CUDA 13 needs driver 580 or later.
gpu:
  extends: .kernels
  image: nvidia/cuda:12.6.3-devel-ubuntu24.04
  tags: [gpu]
  rules:
    - if: $HAS_GPU_RUNNER == "true"
  variables:
    BUILD: cmake -B build -DCMAKE_BUILD_TYPE=Release -DDRIFTLOCK_REQUIRE=cuda && cmake --build build
    TESTS: /cuda
