covey_sources(sources .)
covey_library(pipeline LAYER core
  SOURCES ${sources}
  PUBLIC covey_inference covey_items Threads::Threads
  PRIVATE covey_maths covey_partition)
