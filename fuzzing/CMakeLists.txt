driftlock_library(fuzzing binary_parsers.cpp ptx_parser.cpp text_parsers.cpp)
target_link_libraries(driftlock_fuzzing
  PRIVATE driftlock::io driftlock::reference driftlock::testing driftlock_emulator PkgConfig::xxhash TBB::tbb)

driftlock_test(fuzzing SOURCES tests/corpus_test.cpp LIBRARIES driftlock::fuzzing)

# Only clang can link it, but the linters read it in every build.
add_executable(driftlock-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(driftlock-fuzzer PRIVATE driftlock::fuzzing)
target_link_options(driftlock-fuzzer PRIVATE -fsanitize=fuzzer)
