# Runs `driftlock check` on users' programs, as CTest tests.

# Adds what `library` needs, and its own libraries in turn, to the caller's lists.
function(_driftlock_add_library library)
  if(library MATCHES "^(CUDA|hip)::|^(cudart|amdhip64)|^::@" OR library IN_LIST visited)
    return()  # The emulator takes the place of the vendor's runtime.
  endif()
  list(APPEND visited ${library})
  if(library MATCHES "^\\$<LINK_ONLY:(.*)>$")
    _driftlock_add_library(${CMAKE_MATCH_1})
  elseif(TARGET ${library})
    list(APPEND includes "$<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>")
    list(APPEND definitions "$<TARGET_PROPERTY:${library},INTERFACE_COMPILE_DEFINITIONS>")
    _driftlock_sources_of(${library} own)
    get_target_property(type ${library} TYPE)
    if(own MATCHES "\\.(cu|hip)(;|$)" OR type STREQUAL "OBJECT_LIBRARY")
      # Its kernels have to be compiled for the emulator too.
      list(APPEND sources ${own})
      list(APPEND includes "$<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>")
      list(APPEND definitions "$<TARGET_PROPERTY:${library},COMPILE_DEFINITIONS>")
      list(APPEND targets ${library})
      get_target_property(inner ${library} LINK_LIBRARIES)
    else()
      if(NOT type STREQUAL "INTERFACE_LIBRARY")
        list(APPEND links "$<TARGET_FILE:${library}>")
      endif()
      get_target_property(inner ${library} INTERFACE_LINK_LIBRARIES)
    endif()
    if(inner)
      foreach(each IN LISTS inner)
        _driftlock_add_library(${each})
      endforeach()
    endif()
  elseif(NOT library MATCHES "^-[^l]")
    string(REGEX REPLACE "^-l" "" library ${library})
    list(APPEND links ${library})
  endif()
  foreach(list visited targets sources includes definitions links)
    set(${list} "${${list}}" PARENT_SCOPE)
  endforeach()
endfunction()

function(_driftlock_sources_of target result)
  get_target_property(files ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(FILTER files INCLUDE REGEX "\\.(cu|hip|c|cc|cpp|cxx)$")
  list(TRANSFORM files PREPEND ${folder}/ REGEX "^[^/]")
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

# Works out the command of the check that `holder` stands for, and keeps it there.
function(_driftlock_complete_check holder)
  foreach(list target sources includes own_definitions libraries)
    get_property(${list} TARGET ${holder} PROPERTY DRIFTLOCK_${list})
  endforeach()
  foreach(list definitions links visited targets)
    set(${list} "")
  endforeach()
  if(target)
    _driftlock_sources_of(${target} own)
    list(APPEND sources ${own})
    list(APPEND includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
    list(APPEND definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
    get_property(more TARGET ${target} PROPERTY LINK_LIBRARIES)
    list(APPEND libraries ${more})
    set(targets ${target})
  endif()
  foreach(library IN LISTS libraries)
    _driftlock_add_library(${library})
  endforeach()

  # Only the build's own commands have all that its options, its flags and its sources' properties add.
  set(flags "")
  if(target)
    set_target_properties(${targets} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
    list(TRANSFORM targets PREPEND --target= OUTPUT_VARIABLE flags)
    string(PREPEND flags ";--compile-commands=${CMAKE_BINARY_DIR}/compile_commands.json;")
    if(CMAKE_CUDA_COMPILER_LOADED OR CMAKE_HIP_COMPILER_LOADED)
      set(definitions "")  # Each source has a command, and must not get the macros of the others.
    endif()
  endif()
  list(APPEND definitions ${own_definitions})
  foreach(pair "-I;includes" "-D;definitions" "--link=;links")
    list(POP_FRONT pair option list)
    set(values "$<FILTER:$<REMOVE_DUPLICATES:${${list}}>,INCLUDE,.>")
    string(APPEND flags "$<$<NOT:$<STREQUAL:${values},>>:;${option}$<JOIN:${values},;${option}>>")
  endforeach()
  set_property(TARGET ${holder} PROPERTY DRIFTLOCK_command "check${flags};${sources}")
endfunction()

# driftlock_add_check(NAME [TARGET target] [SOURCES file...] [INCLUDE_DIRECTORIES folder...]
#                     [DEFINITIONS name=value...] [LIBRARIES library...] [OPTIONS option...]
#                     [ARGUMENTS argument...])
#
# Adds the test NAME, which runs `driftlock check`. TARGET lends its sources, their flags and its
# libraries, and need not be built. OPTIONS go to the command, and ARGUMENTS to the program.
function(driftlock_add_check name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET"
    "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;LIBRARIES;OPTIONS;ARGUMENTS")
  if(arg_UNPARSED_ARGUMENTS OR (NOT arg_TARGET AND NOT arg_SOURCES))
    message(FATAL_ERROR "driftlock_add_check(${name}) needs TARGET or SOURCES, and takes nothing unnamed")
  endif()
  foreach(list arg_SOURCES arg_INCLUDE_DIRECTORIES)
    list(TRANSFORM ${list} PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/$]")
  endforeach()
  string(MD5 hash "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  set(holder driftlock_check_${hash})
  add_library(${holder} INTERFACE)
  set_target_properties(${holder} PROPERTIES DRIFTLOCK_target "${arg_TARGET}" DRIFTLOCK_sources "${arg_SOURCES}"
    DRIFTLOCK_includes "${arg_INCLUDE_DIRECTORIES}" DRIFTLOCK_own_definitions "${arg_DEFINITIONS}"
    DRIFTLOCK_libraries "${arg_LIBRARIES}")
  # The target may still gain sources and libraries after this call.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _driftlock_complete_check ${holder})")
  add_test(NAME ${name}
    COMMAND driftlock::command "$<GENEX_EVAL:$<TARGET_PROPERTY:${holder},DRIFTLOCK_command>>" ${arg_OPTIONS}
            -- ${arg_ARGUMENTS}
    COMMAND_EXPAND_LISTS)
endfunction()
