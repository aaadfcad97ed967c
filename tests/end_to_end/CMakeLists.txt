find_package(nlohmann_json REQUIRED)

covey_sources(sources .)
covey_test(end_to_end
  SOURCES ${sources}
  LIBRARIES covey_core_headers nlohmann_json::nlohmann_json onnx_proto)
target_compile_definitions(end_to_end_test PRIVATE COVEY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_tests_properties(end_to_end PROPERTIES
  TIMEOUT 1800 COST 100
  ENVIRONMENT "COVEY_PROGRAM=$<TARGET_FILE:covey>;COVEY_PYTHON=${COVEY_PYTHON}"
  ENVIRONMENT_MODIFICATION "XDG_STATE_HOME=set:${CMAKE_CURRENT_BINARY_DIR}/state;\
PATH=path_list_append:${PROJECT_SOURCE_DIR}/build/unpacked/usr/bin")
