find_package(CapnProto REQUIRED)
find_package(ZLIB REQUIRED)

add_library(covey_capnp INTERFACE)
target_link_libraries(covey_capnp INTERFACE CapnProto::capnp)
target_compile_options(covey_capnp
  INTERFACE "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/capnp_for_clang.hpp\"")

covey_layer(messages)
capnp_generate_cpp(schema_sources schema_headers checkpoint.capnp covey.capnp data.capnp
  enums.capnp inspection.capnp limits.capnp manifest.capnp pipeline.capnp privacy.capnp)
covey_sources(sources .)
covey_library(messages LAYER messages
  SOURCES ${sources} ${schema_sources}
  PUBLIC covey_script covey_tensors
  PRIVATE covey_capnp ZLIB::ZLIB)
target_include_directories(covey_messages SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
