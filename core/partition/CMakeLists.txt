covey_sources(sources .)
covey_library(partition LAYER core SOURCES ${sources})
