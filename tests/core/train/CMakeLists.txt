covey_test(train SOURCES resources_test.cpp trainer_test.cpp LIBRARIES covey_resources covey_train)
