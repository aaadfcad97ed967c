find_package(nlohmann_json REQUIRED)

covey_sources(sources .)
covey_library(generate LAYER core
  SOURCES ${sources}
  PUBLIC covey_pipeline
  PRIVATE covey_onnxruntime nlohmann_json::nlohmann_json onnx_proto)
