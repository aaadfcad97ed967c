covey_test(graph
  SOURCES builtin_test.cpp import_test.cpp onnx_export_test.cpp
  LIBRARIES covey_engine onnx_proto)
target_compile_definitions(graph_test PRIVATE
  COVEY_CASES_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/import_cases.py"
  COVEY_PYTHON="${COVEY_PYTHON}")
