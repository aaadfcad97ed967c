covey_library(written_files LAYER tests
  SOURCES written_files.cpp
  PUBLIC covey_test_support covey_core_headers)
target_compile_definitions(covey_written_files PRIVATE
  COVEY_PYTHON="${COVEY_PYTHON}" COVEY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

covey_test(formats SOURCES items_test.cpp LIBRARIES covey_items covey_onnx covey_written_files)
