driftlock_public_library(io
  calibration_tables.cpp csv_reader.cpp csv_records.cpp csv_tables.cpp frame_reader.cpp frame_writer.cpp hdf5.cpp line_reader.cpp
  loose_tables.cpp byte_source.cpp hashes.cpp hepmc_check.cpp hepmc_reader.cpp output_file.cpp page_encoder.cpp page_file.cpp
  onnx/graph.cpp onnx/layers.cpp onnx/models.cpp onnx/operators.cpp onnx/runtime.cpp onnx/shipped.cpp
  particle_files.cpp peak_table.cpp settings_file.cpp table.cpp table_file.cpp)
target_link_libraries(driftlock_io
  PUBLIC driftlock::core nlohmann_json::nlohmann_json
  PRIVATE HDF5::HDF5 PkgConfig::xxhash PkgConfig::zstd ZLIB::ZLIB ${DRIFTLOCK_HEPMC3_LIBRARY}
          onnx_proto ${CMAKE_DL_LIBS})
set(networks classifier single pair)
list(TRANSFORM networks REPLACE .+ ${PROJECT_SOURCE_DIR}/fixtures/networks/\\0.onnx)
driftlock_embed_bytes(driftlock_io shipped_networks.inc ${networks})
target_include_directories(driftlock_io SYSTEM PRIVATE ${DRIFTLOCK_HEPMC3_INCLUDE})
target_compile_definitions(driftlock_io PRIVATE DRIFTLOCK_VERSION="${PROJECT_VERSION}")

driftlock_test(io SOURCES tests/csv_test.cpp tests/frame_file_test.cpp tests/onnx_test.cpp
                       tests/particle_files_test.cpp
               LIBRARIES driftlock::io HDF5::HDF5 ZLIB::ZLIB onnx_proto)
