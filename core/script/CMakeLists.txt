covey_sources(sources .)
covey_library(script LAYER core SOURCES ${sources} PUBLIC covey_sync PRIVATE covey_tensors)
