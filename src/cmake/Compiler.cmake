set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Hidden symbols keep one module's inline functions from standing in for another's, which may have
# been compiled with other flags.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_program(DRIFTLOCK_CCACHE ccache)
if(DRIFTLOCK_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${DRIFTLOCK_CCACHE})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Flags.cmake)
add_compile_options(${DRIFTLOCK_EXACT_HOST_FLAGS} -Wall -Wextra -Wshadow
                    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # False alarms inside std::string: GCC bug 105329.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # The stable sort of g++ 12's library calls a function that the same library deprecates.
  add_compile_options(-Wno-deprecated-declarations)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_compile_options(-Wno-psabi)  # Notes on how g++ 9 passed a pair.
endif()
if(DRIFTLOCK_WERROR)
  add_compile_options(-Werror)
endif()
if(DRIFTLOCK_SANITIZE)
  add_compile_options(-fsanitize=${DRIFTLOCK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-maybe-uninitialized)  # The instrumentation confuses it.
  endif()
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${DRIFTLOCK_SANITIZE})
endif()
