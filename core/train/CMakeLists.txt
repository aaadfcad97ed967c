covey_sources(sources .)
covey_library(train LAYER core
  SOURCES ${sources}
  PUBLIC covey_data covey_engine covey_sync
  PRIVATE covey_maths covey_unicode onnx_proto)
