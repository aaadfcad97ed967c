covey_sources(sources .)
covey_library(schedule LAYER core SOURCES ${sources})
