driftlock_public_library(reco FOLDERS .)
target_link_libraries(driftlock_reco PUBLIC driftlock::display driftlock::simulator)
driftlock_optimise_lightly(driftlock_reco)

driftlock_test(reco FOLDERS tests LIBRARIES driftlock::reco driftlock::simulator Boost::headers)
if(DRIFTLOCK_TESTS)
  target_compile_definitions(reco-tests PRIVATE DRIFTLOCK_CXX_COMPILER="${CMAKE_CXX_COMPILER}")
endif()
