covey_sources(sources .)
covey_library(watch LAYER core SOURCES ${sources} PUBLIC Threads::Threads)
