# ONNX's package names protobuf's targets without finding them.
find_package(Protobuf REQUIRED GLOBAL)
find_package(ONNX REQUIRED GLOBAL)

covey_library(graph LAYER core
  SOURCES builtin.cpp chain.cpp graph.cpp onnx_export.cpp
  PRIVATE onnx_proto)
