find_package(CapnProto REQUIRED)
find_package(ZLIB REQUIRED)

covey_layer(messages)
capnp_generate_cpp(schema_sources schema_headers checkpoint.capnp covey.capnp data.capnp
  enums.capnp inspection.capnp limits.capnp pipeline.capnp)
covey_sources(sources .)
covey_library(messages LAYER messages
  SOURCES ${sources} ${schema_sources}
  PUBLIC covey_sync covey_tensors
  PRIVATE CapnProto::capnp ZLIB::ZLIB)
target_include_directories(covey_messages SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
