find_package(CapnProto REQUIRED)

covey_layer(messages)
capnp_generate_cpp(schema_sources schema_headers covey.capnp)
covey_library(messages LAYER messages
  SOURCES decode.cpp encode.cpp ${schema_sources}
  PUBLIC covey_sync
  PRIVATE CapnProto::capnp)
target_include_directories(covey_messages SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
