file(GLOB sources CONFIGURE_DEPENDS *.cpp onnx/*.cpp)
driftlock_public_library(io ${sources})
target_link_libraries(driftlock_io
  PUBLIC driftlock::core nlohmann_json::nlohmann_json
  PRIVATE HDF5::HDF5 PkgConfig::xxhash PkgConfig::zstd ZLIB::ZLIB ${DRIFTLOCK_HEPMC3_LIBRARY}
          onnx_proto ${CMAKE_DL_LIBS})
set(networks classifier single pair)
list(TRANSFORM networks REPLACE .+ ${PROJECT_SOURCE_DIR}/fixtures/networks/\\0.onnx)
driftlock_embed_bytes(driftlock_io shipped_networks.inc ${networks})
target_include_directories(driftlock_io SYSTEM PRIVATE ${DRIFTLOCK_HEPMC3_INCLUDE})
target_compile_definitions(driftlock_io PRIVATE DRIFTLOCK_VERSION="${PROJECT_VERSION}")

file(GLOB tests CONFIGURE_DEPENDS tests/*_test.cpp)
driftlock_test(io SOURCES ${tests} LIBRARIES driftlock::io HDF5::HDF5 ZLIB::ZLIB onnx_proto)
