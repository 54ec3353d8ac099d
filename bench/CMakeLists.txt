add_executable(driftlock-bench stages.cpp)
target_link_libraries(driftlock-bench PRIVATE
  driftlock::harness driftlock::simulator benchmark::benchmark)
add_dependencies(driftlock-bench driftlock_modules)

add_executable(driftlock-bench-inference inference.cpp)
target_link_libraries(driftlock-bench-inference PRIVATE driftlock::io driftlock::reference benchmark::benchmark)
