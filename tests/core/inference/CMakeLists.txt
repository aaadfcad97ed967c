covey_test(inference
  SOURCES inference_test.cpp
  LIBRARIES covey_inference covey_maths)
target_compile_definitions(inference_test PRIVATE
  COVEY_CASES_SCRIPT="${PROJECT_SOURCE_DIR}/tests/support/onnx_cases.py"
  COVEY_PYTHON="${COVEY_PYTHON}")
