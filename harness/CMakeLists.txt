driftlock_public_library(harness
  comparison.cpp difference.cpp dump.cpp matching.cpp modules.cpp pipeline.cpp pulls.cpp quality.cpp
  frame_queue.cpp idle_conditions.cpp idle_settings.cpp record.cpp tolerance_file.cpp unordered.cpp verify.cpp wedges.cpp
  checklist.cpp command_line.cpp comparison_text.cpp compression_cause.cpp frame_comparison.cpp stand_in.cpp
  child.cpp findings.cpp report_formats.cpp sarif.cpp saved_input.cpp shrink.cpp supervision.cpp
  neighbourhood.cpp page.cpp scene.cpp scene_page.cpp qa/histogram.cpp qa/occupancy.cpp qa/plots.cpp
  nn/models.cpp nn/peak_matching.cpp nn/training_labels.cpp row_crossings.cpp box_tree.cpp partners.cpp
  check/aligned_copies.cpp check/compile.cpp check/compile_commands.cpp check/outputs.cpp check/sweep.cpp
  check/targets.cpp check/tokens.cpp check/translate.cpp check/unsupported.cpp check/work_folder.cpp)
target_link_libraries(driftlock_harness PUBLIC driftlock::io PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(driftlock_harness PRIVATE Boost::headers PkgConfig::xxhash)
driftlock_embed(driftlock_harness page_files.inc
  pages/page.html pages/page.css pages/common.js pages/plot.js pages/row_view.js pages/space_view.js
  pages/display.js pages/history.js pages/qa.js pages/verify.js)
target_compile_definitions(driftlock_harness PRIVATE DRIFTLOCK_VERSION="${PROJECT_VERSION}")

driftlock_test(harness SOURCES tests/hazards_test.cpp tests/pulls_test.cpp tests/verify_test.cpp
                               tests/plots_test.cpp tests/views_test.cpp tests/partners_test.cpp
               LIBRARIES driftlock::harness driftlock::simulator)
