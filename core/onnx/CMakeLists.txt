# ONNX's package names protobuf's targets without finding them.
find_package(Protobuf REQUIRED GLOBAL)
find_package(ONNX REQUIRED GLOBAL)

covey_sources(sources .)
covey_library(onnx LAYER core SOURCES ${sources} PRIVATE covey_maths covey_tensors onnx_proto)
