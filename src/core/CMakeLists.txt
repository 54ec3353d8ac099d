driftlock_public_library(core FOLDERS . detector entropy nn particles raw settings substages)
target_link_libraries(driftlock_core PUBLIC driftlock::base PRIVATE Boost::headers PkgConfig::xxhash)
driftlock_embed(driftlock_core pad_map.inc raw/pad_map.txt)

driftlock_test(core FOLDERS tests OPTIMISED)
