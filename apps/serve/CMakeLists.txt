find_package(Boost REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)

# A library of its own, so that a unity build parses Boost.Beast for nothing else.
covey_library(http LAYER apps
  SOURCES gzip.cpp http_server.cpp
  PUBLIC covey_endpoint
  PRIVATE Boost::headers OpenSSL::SSL Threads::Threads ZLIB::ZLIB nlohmann_json::nlohmann_json)
target_compile_definitions(covey_http PRIVATE
  BOOST_ASIO_DISABLE_BOOST_DATE_TIME BOOST_BEAST_USE_STD_STRING_VIEW)
target_compile_options(covey_http PRIVATE -O1)

covey_library(serve LAYER apps
  SOURCES inference_protocol.cpp inference_server.cpp json_tensor.cpp openai_request.cpp
          openai_routes.cpp request_json.cpp
  PUBLIC covey_http covey_tensors
  PRIVATE covey_generate nlohmann_json::nlohmann_json)
target_compile_definitions(covey_serve PRIVATE COVEY_VERSION="${PROJECT_VERSION}")
