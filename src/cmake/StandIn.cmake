# Links what nvcc has compiled to the virtual device, in place of CUDA's runtime. The stand-in for
# that runtime is compiled against the headers of the toolkit that is in use.

# Writes a line `macro(NAME)` to `output` for each match of `pattern` in one of the toolkit's headers,
# and for each suffix. The pattern's first group is the name.
function(_driftlock_list_cuda_names header pattern macro output)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 folder)
  file(READ ${folder}/${header} text)
  string(REGEX MATCHALL "${pattern}" names "${text}")
  list(TRANSFORM names REPLACE "${pattern}" "\\1")
  set(all ${names})
  foreach(suffix IN LISTS ARGN)
    list(TRANSFORM names APPEND ${suffix} OUTPUT_VARIABLE more)
    list(APPEND all ${more})
  endforeach()
  list(REMOVE_DUPLICATES all)
  list(TRANSFORM all REPLACE ".+" "${macro}(\\0)\n")
  string(JOIN "" lines ${all})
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
  # The header's macros give many calls a suffix, for a later version or for per-thread streams.
  _driftlock_list_cuda_names(cuda_runtime_api.h "cudaError_t +CUDARTAPI +(cuda[A-Za-z0-9_]+)"
    DRIFTLOCK_REFUSE ${lists}/cuda_calls.inc _ptsz _ptds _v2 _v2_ptsz)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 folder)
  file(REAL_PATH ${folder} real_folder)

  set(sources device_api launch_api memory_api refusals registration state stream_api)
  list(TRANSFORM sources REPLACE ".+" "${root}/src/checker/cudart/\\0.cpp")
  add_library(driftlock_stand_in OBJECT ${sources})
  add_library(driftlock_stand_in_monitor OBJECT ${root}/gpu/runtime/monitor_virtual.cpp)
  add_library(driftlock_stand_in_unchecked OBJECT ${root}/src/checker/cudart/checks.cpp)
  add_library(driftlock_stand_in_checked OBJECT ${root}/src/checker/cudart/checks.cpp)
  target_include_directories(driftlock_stand_in PRIVATE ${lists})
  target_compile_definitions(driftlock_stand_in PRIVATE
    "DRIFTLOCK_CUDA_INCLUDE_FOLDERS=\"${folder}\",\"${real_folder}\"")
  target_compile_definitions(driftlock_stand_in_unchecked PRIVATE DRIFTLOCK_CHECKS_HAZARDS=false)
  target_compile_definitions(driftlock_stand_in_checked PRIVATE DRIFTLOCK_CHECKS_HAZARDS=true)
  set_target_properties(driftlock_stand_in_checked PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(part "" _monitor _unchecked _checked)
    set_target_properties(driftlock_stand_in${part} PROPERTIES
      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    # Without line tables, its frames stay out of findings.
    target_compile_options(driftlock_stand_in${part} PRIVATE -O2 -g0)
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
