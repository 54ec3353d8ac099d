driftlock_public_library(campaign FOLDERS .)
target_link_libraries(driftlock_campaign PUBLIC driftlock::reco driftlock::simulator PRIVATE PkgConfig::xxhash)
driftlock_optimise_lightly(driftlock_campaign)
target_compile_definitions(driftlock_campaign PRIVATE DRIFTLOCK_VERSION="${PROJECT_VERSION}")
