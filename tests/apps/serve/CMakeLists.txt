covey_test(serve
  SOURCES http_server_test.cpp inference_server_test.cpp
  LIBRARIES covey_serve)
target_compile_definitions(serve_test PRIVATE
  COVEY_PYTHON="${COVEY_PYTHON}"
  COVEY_STOCK_CLIENT="${CMAKE_CURRENT_SOURCE_DIR}/stock_client.py")
