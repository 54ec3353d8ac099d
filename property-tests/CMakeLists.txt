# Users link their own properties with this archive and libdriftlock.so. They need not have fmt.
driftlock_library(properties FOLDERS generators oracles runner)
target_link_libraries(driftlock_properties PUBLIC driftlock::verify GTest::gtest rapidcheck)
target_compile_definitions(driftlock_properties PRIVATE DRIFTLOCK_ANY_DETECTOR FMT_HEADER_ONLY)
set_target_properties(driftlock_properties PROPERTIES
  OUTPUT_NAME driftlock-properties ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS driftlock_properties DESTINATION lib)

driftlock_test(property FOLDERS properties OPTIMISED LIBRARIES driftlock::properties FILTER -*/ptx)

# Users run it on their own modules.
set_target_properties(property-tests PROPERTIES OUTPUT_NAME driftlock-properties)
driftlock_install(property-tests bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/fixtures/o2/zs DESTINATION share/driftlock/fixtures/o2)
install(FILES ${PROJECT_SOURCE_DIR}/fixtures/README.md DESTINATION share/driftlock/fixtures)

# A read beyond a spoiled page may well give the right error.
add_test(NAME property/Unpacking/emu.checked COMMAND property-tests --gtest_filter=Unpacking.*-*.CountsBeyond*)
set_tests_properties(property/Unpacking/emu.checked PROPERTIES ENVIRONMENT DRIFTLOCK_BACKENDS=emu.checked)

# The virtual device gets a quick pass here, with its checks on. ci/nightly gives it the full count.
if(TARGET driftlock_module_ptx)
  foreach(suite Unpacking Clustering Neural Tracking SectorBuffers Merging Codec Chain)
    add_test(NAME property/quick/${suite}/ptx.checked COMMAND property-tests --gtest_filter=${suite}.*-*.CountsBeyond*)
    set_tests_properties(property/quick/${suite}/ptx.checked PROPERTIES FAIL_REGULAR_EXPRESSION "SKIPPED;PASSED +. 0 tests"
      ENVIRONMENT "DRIFTLOCK_BACKENDS=ptx.checked;RC_PARAMS=seed=1 max_success=5")
  endforeach()
endif()

add_subdirectory(fuzzing)
