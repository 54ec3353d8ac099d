# The virtual device. Its objects go into the emulator's shared library.
add_library(driftlock_ptx OBJECT
  declarations.cpp fat_binary.cpp lexer.cpp parser.cpp
  builder.cpp calls.cpp decoder.cpp floats.cpp layout.cpp operands.cpp optimiser.cpp paths.cpp places.cpp rounding.cpp
  async_instructions.cpp bit_instructions.cpp comparison_instructions.cpp control_instructions.cpp
  conversion_instructions.cpp float_instructions.cpp integer_instructions.cpp
  memory_instructions.cpp move_instructions.cpp
  accesses.cpp async_copies.cpp executor.cpp module.cpp observation.cpp services.cpp synchronisation.cpp
  virtual_device.cpp)
target_link_libraries(driftlock_ptx PRIVATE driftlock_gpu_headers driftlock::core Boost::headers)
# No exception flag is ever read, and without them the compiler vectorises choices between floats.
target_compile_options(driftlock_ptx PRIVATE -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(driftlock_ptx PRIVATE -mno-vzeroupper)  # lanes.hpp places it by hand.
endif()
