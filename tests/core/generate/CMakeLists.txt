covey_sources(sources .)
covey_test(generate SOURCES ${sources} LIBRARIES covey_generate)
