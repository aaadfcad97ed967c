covey_test(job SOURCES job_test.cpp plain_text_test.cpp resume_test.cpp LIBRARIES covey_apps)
target_compile_definitions(job_test PRIVATE COVEY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
