covey_test(messages
  SOURCES checkpoint_test.cpp message_test.cpp protocol_test.cpp
  LIBRARIES covey_messages covey_capnp)
target_compile_definitions(messages_test
  PRIVATE RELEASED_WIRE="${PROJECT_SOURCE_DIR}/tests/release/0.1.0/wire")
