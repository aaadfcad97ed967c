covey_test(messages SOURCES message_test.cpp LIBRARIES covey_messages)
