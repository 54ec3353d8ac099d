# The stand-in for CUDA's shared libraries, which `driftlock check` preloads into a program.
#
# libcuda.so.1 has the driver's calls and nearly all of the runtime's, without symbol versions, so that
# it serves programs of CUDA 12 and 13. Each version's libcudart has only the calls that differ.

set(lists ${CMAKE_CURRENT_BINARY_DIR}/../driftlock-stand-in)
_driftlock_list_cuda_names(cuda.h "CUresult +CUDAAPI +(cu[A-Za-z0-9]+)" DRIFTLOCK_REFUSE ${lists}/driver_calls.inc)
# Other headers of the toolkit declare the calls for graphics.
set(graphics cuGLCtxCreate cuGraphicsGLRegisterBuffer cuGraphicsGLRegisterImage cudaGraphicsGLRegisterBuffer
  cudaGraphicsGLRegisterImage cudaGLGetDevices)
list(TRANSFORM graphics REPLACE ".+" "DRIFTLOCK_REFUSE(\\0)\n")
string(JOIN "" graphics ${graphics})
file(CONFIGURE OUTPUT ${lists}/all_calls.inc
  CONTENT "#include \"cuda_calls.inc\"\n#include \"driver_calls.inc\"\n${graphics}")

# These are the stand-in's own sources again, with their symbols exported.
get_target_property(shared driftlock_stand_in SOURCES)
list(FILTER shared EXCLUDE REGEX "versioned_api")
add_library(driftlock_preloaded_runtime OBJECT ${shared} ../cudart/checks.cpp)
set_target_properties(driftlock_preloaded_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
set_source_files_properties(../cudart/refusals.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
get_target_property(definitions driftlock_stand_in COMPILE_DEFINITIONS)
list(FILTER definitions INCLUDE REGEX "INCLUDE_FOLDERS")
target_compile_definitions(driftlock_preloaded_runtime PRIVATE
  ${definitions} DRIFTLOCK_CHECKS=kExecutable "DRIFTLOCK_REFUSED_CALLS=\"all_calls.inc\"")

add_library(driftlock_preloaded SHARED $<TARGET_OBJECTS:driftlock_preloaded_runtime>)
driftlock_sources(driftlock_preloaded FOLDERS .)
target_link_libraries(driftlock_preloaded PRIVATE driftlock_file_watch ${CMAKE_DL_LIBS})
target_link_options(driftlock_preloaded PRIVATE LINKER:-Bsymbolic,--exclude-libs,ALL)
foreach(target driftlock_preloaded_runtime driftlock_preloaded)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
  # Without line tables, its frames stay out of findings.
  target_compile_options(${target} PRIVATE -O1 -g0)
  target_include_directories(${target} PRIVATE ${lists})
  # As options, so that the linter too takes them for the system's.
  target_compile_options(${target} PRIVATE "-isystem$<JOIN:${CUDAToolkit_INCLUDE_DIRS},;-isystem>")
  target_link_libraries(${target} PRIVATE driftlock_emulator)
endforeach()

function(preload_as target file)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} PREFIX "" SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/driftlock/preload)
  driftlock_install(${target} lib/driftlock/preload)
endfunction()
preload_as(driftlock_preloaded libcuda.so.1)

foreach(version 12090 13000)
  math(EXPR major "${version} / 1000")
  set(target driftlock_preloaded_${major})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${major}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "libcudart.so.${major} { global: cuda*; };\n")
  add_library(${target} SHARED ../cudart/versioned_api.cpp)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(${target} PRIVATE DRIFTLOCK_CUDA_VERSION=${version})
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  target_link_libraries(${target} PRIVATE driftlock_preloaded)
  preload_as(${target} libcudart.so.${major})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  add_dependencies(driftlock_modules ${target})
endforeach()
