# The emulator, the virtual device, their checker and the imitation of CUDA's runtime are one shared
# library: the scheduler takes the thread-local storage of a kernel's image for shared memory, so its
# own must lie elsewhere.
add_library(driftlock_emulator SHARED
  accesses.cpp atomics.cpp block.cpp calls.cpp device.cpp fibers.cpp image.cpp memory.cpp queues.cpp
  runtime.cpp scheduler.cpp shared_memory.cpp stream.cpp
  ../checker/arena.cpp ../checker/checker.cpp ../checker/findings.cpp ../checker/knowledge.cpp
  ../checker/ordering.cpp ../checker/shadow.cpp ../checker/sites.cpp ../checker/thread_hazards.cpp
  ../counters/flow.cpp ../counters/requests.cpp ../counters/tally.cpp
  ../compat/device_api.cpp ../compat/memory_api.cpp ../compat/program.cpp ../compat/stream_api.cpp
  $<TARGET_OBJECTS:driftlock_ptx>)
set_target_properties(driftlock_emulator PROPERTIES OUTPUT_NAME driftlock-emulator)
target_include_directories(driftlock_emulator PRIVATE ../compat/include)
target_compile_options(driftlock_emulator PRIVATE -idirafter ${DRIFTLOCK_BACKTRACE_INCLUDE})
target_link_libraries(driftlock_emulator
  PUBLIC driftlock_gpu_headers driftlock::core PRIVATE Boost::context ${DRIFTLOCK_BACKTRACE_LIBRARY})
# A checked program's instrumented copies of the standard templates must not replace the library's.
target_link_options(driftlock_emulator PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,ALL)
driftlock_install(driftlock_emulator lib)

add_library(driftlock_hooks STATIC ../checker/hooks.cpp)
set_target_properties(driftlock_hooks PROPERTIES
  OUTPUT_NAME driftlock-hooks ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(driftlock_hooks PRIVATE -fno-sanitize=all)
target_link_libraries(driftlock_hooks PUBLIC driftlock_emulator)
target_link_options(driftlock_hooks INTERFACE ${DRIFTLOCK_CHECKED_LINK_FLAGS})

# Only for the programs of `driftlock check`: it takes the place of some of the C library's calls.
add_library(driftlock_watch STATIC ../compat/file_watch.cpp ../compat/heap_watch.cpp)
set_target_properties(driftlock_watch PROPERTIES CXX_VISIBILITY_PRESET default
  OUTPUT_NAME driftlock-watch ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(driftlock_watch PRIVATE -O2 -fno-sanitize=all -U_FORTIFY_SOURCE -fno-builtin)
target_link_libraries(driftlock_watch PRIVATE driftlock_gpu_headers driftlock::core)
install(TARGETS driftlock_hooks driftlock_watch DESTINATION lib)
set_source_files_properties(calls.cpp ../checker/hooks.cpp PROPERTIES
  COMPILE_OPTIONS -fno-optimize-sibling-calls)
