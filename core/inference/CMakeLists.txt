include(${PROJECT_SOURCE_DIR}/cmake/onnxruntime.cmake)
find_package(nlohmann_json REQUIRED)

covey_sources(sources .)
covey_library(inference LAYER core
  SOURCES ${sources}
  PUBLIC covey_onnx covey_tensors
  PRIVATE covey_onnxruntime nlohmann_json::nlohmann_json onnx_proto)
