# driftlock_pair_twins(FIRST SECOND) ties a module and its checked twin together, in either order.
# SECOND is linked after FIRST and holds its build ID, so `verify` can tell whether two files were
# built together. The file is also the script that writes that ID.

if(CMAKE_SCRIPT_MODE_FILE)
  execute_process(COMMAND ${READELF} --notes ${MODULE} OUTPUT_VARIABLE notes COMMAND_ERROR_IS_FATAL ANY)
  if(NOT notes MATCHES "NT_GNU_BUILD_ID[^:]*: ([0-9a-f]+)")
    message(FATAL_ERROR "${MODULE} has no build ID")
  endif()
  file(WRITE ${OUTPUT}
    "extern \"C\" __attribute__((visibility(\"default\"))) const char driftlock_twin[] = \"${CMAKE_MATCH_1}\";\n")
  return()
endif()

function(driftlock_pair_twins first second)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/driftlock-twins/${second}.cpp)
  target_link_options(${first} PRIVATE LINKER:--build-id)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${first} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF} -DMODULE=$<TARGET_FILE:${first}> -DOUTPUT=${stamp}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${second} PRIVATE ${stamp})
endfunction()
