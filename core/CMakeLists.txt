# A process has one copy of this, whereas each module has its own copy of the rest.
add_library(driftlock_interruption SHARED interruption.cpp)
set_target_properties(driftlock_interruption PROPERTIES OUTPUT_NAME driftlock-interruption CXX_VISIBILITY_PRESET default)
driftlock_headers(driftlock_interruption PRIVATE core)
target_link_libraries(driftlock_interruption PRIVATE Threads::Threads)
# A checked module's instrumented copies of the standard templates must not replace the library's.
target_link_options(driftlock_interruption PRIVATE LINKER:-Bsymbolic-functions)
driftlock_install(driftlock_interruption lib)

driftlock_public_library(core
  backend.cpp calibration.cpp cards.cpp clusters.cpp compressed.cpp compressed_dump.cpp digits.cpp encoded.cpp
  digit_range.cpp entropy/tables.cpp errors.cpp page_sequence.cpp
  fragments.cpp geometry.cpp hazard.cpp installation.cpp lists.cpp memory.cpp merged_tracks.cpp merging_model.cpp
  nn/network.cpp nn/peaks.cpp pad_map.cpp pages.cpp slices.cpp species.cpp
  knowledge.cpp noisy_pads.cpp portable_math.cpp program_run.cpp sector_output.cpp settings_text.cpp team.cpp text.cpp
  tracking_model.cpp tracks.cpp truth.cpp)
target_link_libraries(driftlock_core PUBLIC fmt::fmt driftlock_interruption
                                     PRIVATE Boost::headers PkgConfig::xxhash TBB::tbb ${CMAKE_DL_LIBS})
driftlock_embed(driftlock_core pad_map.inc pad_map.txt)

driftlock_test(core SOURCES
  tests/activation_test.cpp tests/codec_formulas_test.cpp tests/elementary_functions_test.cpp
  tests/entropy_test.cpp tests/formula_lanes_test.cpp tests/formula_limits_test.cpp tests/formulas_test.cpp
  tests/hit_formulas_test.cpp tests/leg_formulas_test.cpp tests/merging_formulas_test.cpp
  tests/products_test.cpp tests/row_formulas_test.cpp tests/settings_test.cpp tests/team_test.cpp)
