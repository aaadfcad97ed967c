covey_sources(sources .)
covey_library(items LAYER core
  SOURCES ${sources}
  PUBLIC covey_data
  PRIVATE covey_onnx covey_unicode Threads::Threads)
