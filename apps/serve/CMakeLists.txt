find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)

covey_library(http LAYER apps
  SOURCES http_listener.cpp http_server.cpp http_stream.cpp
  PUBLIC covey_endpoint
  PRIVATE PkgConfig::httplib OpenSSL::SSL Threads::Threads nlohmann_json::nlohmann_json)

covey_library(serve LAYER apps
  SOURCES inference_protocol.cpp inference_server.cpp json_tensor.cpp
  PUBLIC covey_http covey_tensors
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(covey_serve PRIVATE COVEY_VERSION="${PROJECT_VERSION}")
