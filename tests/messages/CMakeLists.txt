covey_test(messages
  SOURCES checkpoint_test.cpp message_test.cpp protocol_test.cpp
  LIBRARIES covey_messages)
