# Links what nvcc has compiled to the virtual device, in place of CUDA's runtime. The stand-in for
# that runtime is compiled against the headers of the toolkit that is in use.

# Writes a line `macro(NAME)` to `output` for each match of `pattern` in one of the toolkit's headers.
# The pattern's first group is the name.
function(_driftlock_list_cuda_names header pattern macro output)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 folder)
  file(READ ${folder}/${header} text)
  string(REGEX MATCHALL "${pattern}" names "${text}")
  list(TRANSFORM names REPLACE "${pattern}" "\\1")
  list(REMOVE_DUPLICATES names)
  list(TRANSFORM names REPLACE ".+" "${macro}(\\0)\n")
  string(JOIN "" lines ${names})
  file(CONFIGURE OUTPUT ${output} CONTENT "${lines}")
endfunction()

# Makes the stand-in's object libraries, once. `root` is the folder with driftlock's sources, and
# the other arguments are the libraries that they need.
function(driftlock_add_stand_in root)
  if(TARGET driftlock_stand_in)
    return()
  endif()
  set(lists ${CMAKE_CURRENT_BINARY_DIR}/driftlock-stand-in)
  _driftlock_list_cuda_names(driver_types.h "\n +(cudaSuccess|cudaError[A-Za-z]+) += +[0-9]"
    DRIFTLOCK_CUDA_ERROR ${lists}/cuda_errors.inc)
  _driftlock_list_cuda_names(driver_types.h "\n +(cudaDevAttr[A-Za-z0-9]+) += +[0-9]"
    DRIFTLOCK_CUDA_ATTRIBUTE ${lists}/cuda_attributes.inc)
  _driftlock_list_cuda_names(cuda_runtime_api.h "cudaError_t +CUDARTAPI +(cuda[A-Za-z0-9]+)"
    DRIFTLOCK_REFUSE ${lists}/cuda_calls.inc)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 folder)
  file(REAL_PATH ${folder} real_folder)

  set(sources allocation_api device_api graph_api graphs launch_api memory_api properties refusals registration
    state stream_api versioned_api)
  list(TRANSFORM sources REPLACE ".+" "${root}/src/checker/cudart/\\0.cpp")
  add_library(driftlock_stand_in OBJECT ${sources})
  add_library(driftlock_stand_in_monitor OBJECT ${root}/gpu/runtime/monitor_virtual.cpp)
  add_library(driftlock_stand_in_unchecked OBJECT ${root}/src/checker/cudart/checks.cpp)
  add_library(driftlock_stand_in_checked OBJECT ${root}/src/checker/cudart/checks.cpp)
  target_include_directories(driftlock_stand_in PRIVATE ${lists})
  target_compile_definitions(driftlock_stand_in PRIVATE
    "DRIFTLOCK_CUDA_INCLUDE_FOLDERS=\"${folder}\",\"${real_folder}\""
    "DRIFTLOCK_REFUSED_CALLS=\"cuda_calls.inc\""
    DRIFTLOCK_CUDA_VERSION=${CUDAToolkit_VERSION_MAJOR}0${CUDAToolkit_VERSION_MINOR}0)
  # Most of each file's time goes into its headers. The two that stay apart declare calls in their own way.
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    set_target_properties(driftlock_stand_in PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  set_source_files_properties(${root}/src/checker/cudart/refusals.cpp ${root}/src/checker/cudart/versioned_api.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(driftlock_stand_in_unchecked PRIVATE DRIFTLOCK_CHECKS=kNone)
  target_compile_definitions(driftlock_stand_in_checked PRIVATE DRIFTLOCK_CHECKS=kModule)
  set_target_properties(driftlock_stand_in_checked PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(part "" _monitor _unchecked _checked)
    set_target_properties(driftlock_stand_in${part} PROPERTIES
      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    # Without line tables, its frames stay out of findings.
    target_compile_options(driftlock_stand_in${part} PRIVATE -O1 -g0)
    target_include_directories(driftlock_stand_in${part} PRIVATE ${root})
    target_include_directories(driftlock_stand_in${part} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(driftlock_stand_in${part} PUBLIC ${ARGN})
  endforeach()
endfunction()

# driftlock_link_stand_in(TARGET COMPILED [CHECKED] [MONITORED] [EXCEPT regex])
#
# Gives TARGET the very objects that nvcc made for the target COMPILED, and the stand-in. MONITORED is
# for a target that has driftlock's Driver among them.
function(driftlock_link_stand_in target compiled)
  cmake_parse_arguments(PARSE_ARGV 2 arg "CHECKED;MONITORED" "EXCEPT" "")
  if(NOT target STREQUAL compiled)
    get_target_property(objects ${compiled} SOURCES)
    list(FILTER objects INCLUDE REGEX "\\.cu\\.o$")
    if(arg_EXCEPT)
      list(FILTER objects EXCLUDE REGEX "${arg_EXCEPT}")
    endif()
    target_sources(${target} PRIVATE ${objects})
    add_dependencies(${target} ${compiled})
  endif()
  set(parts driftlock_stand_in driftlock_stand_in_unchecked)
  if(arg_CHECKED)
    set(parts driftlock_stand_in driftlock_stand_in_checked)
  endif()
  if(arg_MONITORED)
    list(APPEND parts driftlock_stand_in_monitor)
  endif()
  target_link_libraries(${target} PRIVATE ${parts})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
