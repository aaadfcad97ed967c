# ONNX's package names protobuf's targets without finding them.
find_package(Protobuf REQUIRED GLOBAL)
find_package(ONNX REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED)

covey_sources(sources . import)
covey_library(graph LAYER core SOURCES ${sources} PRIVATE covey_tensors onnx_proto nlohmann_json::nlohmann_json)

# A model is read once, so the time to compile this counts for more than the time to run it.
target_compile_options(covey_graph PRIVATE -O1)
