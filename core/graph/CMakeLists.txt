find_package(nlohmann_json REQUIRED)

covey_sources(sources . import)
covey_library(graph LAYER core SOURCES ${sources} PUBLIC covey_onnx PRIVATE onnx_proto nlohmann_json::nlohmann_json)

# A model is read once, so the time to compile this counts for more than the time to run it.
target_compile_options(covey_graph PRIVATE -O1)
