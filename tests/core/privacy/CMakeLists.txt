covey_sources(sources .)
covey_test(privacy SOURCES ${sources} LIBRARIES covey_sync)
