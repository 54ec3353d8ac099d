driftlock_library(fuzzing FOLDERS . EXCEPT fuzzer.cpp)
target_link_libraries(driftlock_fuzzing
  PRIVATE driftlock::reco driftlock::reference driftlock::testing driftlock_emulator PkgConfig::xxhash TBB::tbb)
add_dependencies(driftlock_fuzzing driftlock_hepmc)

driftlock_test(fuzzing FOLDERS tests LIBRARIES driftlock::fuzzing)

# Only clang can link it, but the linters read it in every build.
add_executable(driftlock-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(driftlock-fuzzer PRIVATE driftlock::fuzzing)
target_link_options(driftlock-fuzzer PRIVATE -fsanitize=fuzzer)
