driftlock_library(cli
  check.cpp compare.cpp findings.cpp fixture.cpp inspect.cpp
  campaign.cpp convert.cpp export_windows.cpp progress.cpp reco.cpp shard.cpp simulate.cpp verify_campaign.cpp
  qa.cpp report.cpp settings.cpp setup.cpp
  standard_frames.cpp verify.cpp verify_frames.cpp verify_plan.cpp verify_runs.cpp
  display.cpp qa_figures.cpp qa_plots.cpp
  bench.cpp bench_compare.cpp bench_documents.cpp bench_history.cpp bench_workload.cpp document.cpp
  history_gate.cpp)
target_link_libraries(driftlock_cli PUBLIC driftlock::bench driftlock::reco driftlock::simulator
                                    PRIVATE PkgConfig::xxhash)
target_compile_definitions(driftlock_cli PUBLIC DRIFTLOCK_VERSION="${PROJECT_VERSION}")
# The work is done in the other libraries, and this builds a quarter faster.
target_compile_options(driftlock_cli PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(driftlock help.cpp main.cpp)
target_link_libraries(driftlock PRIVATE driftlock::cli CLI11::CLI11)
add_dependencies(driftlock driftlock_modules driftlock_hooks driftlock_watch driftlock-bench)
driftlock_install(driftlock bin)

set(note_commit ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.inc
                -P ${PROJECT_SOURCE_DIR}/cmake/Commit.cmake)
add_custom_target(driftlock_commit COMMAND ${note_commit} BYPRODUCTS commit.inc VERBATIM)
add_dependencies(driftlock driftlock_commit)
target_include_directories(driftlock PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Among the standard frames of `verify` are O2's raw pages of each version.
foreach(version 1 2 3 4)
  configure_file(${PROJECT_SOURCE_DIR}/fixtures/o2/zs/pages_v${version}.bin.zst
                 ${PROJECT_BINARY_DIR}/lib/driftlock/pages/pages_v${version}.bin.zst COPYONLY)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS tests/*_test.cpp)
driftlock_test(cli SOURCES ${tests} tests/program.cpp LIBRARIES driftlock::cli onnx_proto rapidcheck)
if(DRIFTLOCK_TESTS)
  foreach(name ignoring unstable)
    driftlock_module(${name} examples tests/${name}_module.cpp)
    target_link_libraries(driftlock_module_${name} PRIVATE driftlock::harness)
  endforeach()
  add_dependencies(cli-tests driftlock)
endif()
