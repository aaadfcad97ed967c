# ONNX's package names protobuf's targets without finding them.
find_package(Protobuf REQUIRED GLOBAL)
find_package(ONNX REQUIRED GLOBAL)

find_package(nlohmann_json REQUIRED)
covey_sources(sources .)
covey_library(onnx LAYER core
  SOURCES ${sources}
  PUBLIC covey_tensors onnx_proto
  PRIVATE covey_maths nlohmann_json::nlohmann_json)
