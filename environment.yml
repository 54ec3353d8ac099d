# All that the build and the tests need, for a machine without root or apt. docs/install.md has the commands.
name: driftlock
channels: [conda-forge, nodefaults]
dependencies:
  - cmake>=3.22
  - gcc_linux-64=13
  - gxx_linux-64=13
  - gxx=13
  - ninja
  - pkg-config
  - benchmark
  - cli11
  - fmt=9
  - gmock
  - gtest
  - hdf5=1.14
  - hepmc3
  - libboost-devel
  - backtrace
  - libdeflate
  - libhwy=1.1
  - lz4-c
  - nlohmann_json
  - libonnx
  - libprotobuf
  - pugixml
  - rapidcheck
  - tbb-devel
  - xxhash
  - zlib
  - zstd
  - python>=3.10
  - matplotlib-base
  - numpy
  - pybind11
  - pytest
