driftlock_library(bench
  tracker/budgets.cpp tracker/change_points.cpp tracker/contestants.cpp tracker/google_benchmark.cpp
  tracker/history.cpp tracker/measure.cpp tracker/result.cpp tracker/statistics.cpp tracker/verdicts.cpp tracker/worker.cpp)
target_link_libraries(driftlock_bench PUBLIC driftlock::harness PRIVATE Boost::headers PkgConfig::xxhash)

add_executable(driftlock-bench program/figures.cpp program/heap_meter.cpp program/main.cpp program/timings.cpp)
driftlock_headers(driftlock-bench PRIVATE bench)
target_link_libraries(driftlock-bench PRIVATE
  driftlock::harness driftlock::simulator benchmark::benchmark)
target_link_options(driftlock-bench PRIVATE LINKER:--export-dynamic-symbol=driftlock_on_mapping)
add_dependencies(driftlock-bench driftlock_modules)
driftlock_install(driftlock-bench bin)

if(DRIFTLOCK_TESTS)
  add_executable(driftlock-bench-inference inference.cpp)
  target_link_libraries(driftlock-bench-inference PRIVATE driftlock::io driftlock::reference benchmark::benchmark)
  driftlock_module(slowed examples tests/slowed_module.cpp)
  target_link_libraries(driftlock_module_slowed PRIVATE driftlock::harness)
endif()

driftlock_test(bench SOURCES tests/tracker_test.cpp LIBRARIES driftlock::bench)
