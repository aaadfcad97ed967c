covey_sources(sources .)
covey_test(pipeline SOURCES ${sources} LIBRARIES covey_pipeline covey_maths)
