driftlock_public_library(display FOLDERS .)
target_link_libraries(driftlock_display PUBLIC driftlock::harness PRIVATE Boost::headers)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} html/*)
driftlock_embed(driftlock_display page_files.inc ${files})

driftlock_test(display FOLDERS tests LIBRARIES driftlock::verify)
