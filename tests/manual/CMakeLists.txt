add_test(NAME manual
  COMMAND ${COVEY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run_manual.py $<TARGET_FILE:covey>)
set_tests_properties(manual PROPERTIES TIMEOUT 1200 COST 50)
