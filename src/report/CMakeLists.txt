driftlock_public_library(report FOLDERS .)
target_link_libraries(driftlock_report PUBLIC driftlock::files PRIVATE Boost::headers PkgConfig::xxhash pugixml::pugixml)
driftlock_optimise_lightly(driftlock_report)
target_compile_definitions(driftlock_report PRIVATE DRIFTLOCK_VERSION="${PROJECT_VERSION}")

driftlock_test(report FOLDERS tests LIBRARIES driftlock::report pugixml::pugixml)
