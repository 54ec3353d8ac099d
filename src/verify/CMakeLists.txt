driftlock_public_library(compare FOLDERS compare)
target_link_libraries(driftlock_compare PUBLIC driftlock::reco PRIVATE Boost::headers)

# supervision.cpp teaches the JSON library types that the others must not have asked it about before.
driftlock_public_library(verify FOLDERS . contract program ALONE supervision.cpp GROUP 14)
target_link_libraries(driftlock_verify PUBLIC driftlock::campaign driftlock::checker driftlock::compare)
driftlock_optimise_lightly(driftlock_verify)

# Among the standard frames of `verify` are O2's raw pages of each version.
foreach(version 1 2 3 4)
  configure_file(${PROJECT_SOURCE_DIR}/fixtures/o2/zs/pages_v${version}.bin.zst
                 ${PROJECT_BINARY_DIR}/lib/driftlock/pages/pages_v${version}.bin.zst COPYONLY)
endforeach()

set(modules foreign hazardous ignoring substages unstable)
list(TRANSFORM modules REPLACE .+ tests/\\0_module.cpp OUTPUT_VARIABLE sources)
driftlock_test(verify FOLDERS tests EXCEPT ${sources} OPTIMISED LIBRARIES driftlock::verify)
if(DRIFTLOCK_TESTS)
  foreach(name source IN ZIP_LISTS modules sources)
    driftlock_module(${name} examples ${source})
    target_link_libraries(driftlock_module_${name} PRIVATE driftlock::harness)
  endforeach()
endif()
