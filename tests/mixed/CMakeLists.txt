add_test(NAME mixed_cluster
  COMMAND ${COVEY_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/mixed_cluster.py
          ${PROJECT_SOURCE_DIR}/build/covey ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:covey>)
set_tests_properties(mixed_cluster PROPERTIES TIMEOUT 900)
