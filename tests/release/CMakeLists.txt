add_test(NAME release
  COMMAND ${COVEY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check.py $<TARGET_FILE:covey>)
set_tests_properties(release PROPERTIES TIMEOUT 1200 COST 30)
