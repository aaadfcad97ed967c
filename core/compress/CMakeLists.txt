covey_sources(sources . methods)
covey_library(compress LAYER core SOURCES ${sources} PRIVATE covey_maths)
