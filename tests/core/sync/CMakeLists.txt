covey_sources(sources .)
covey_test(sync SOURCES ${sources} LIBRARIES covey_sync)
