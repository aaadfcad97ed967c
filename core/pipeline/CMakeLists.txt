covey_sources(sources .)
covey_library(pipeline LAYER core
  SOURCES ${sources}
  PUBLIC covey_formats covey_inference Threads::Threads
  PRIVATE covey_data covey_maths covey_partition)
