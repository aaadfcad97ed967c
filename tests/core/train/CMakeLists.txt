covey_test(train SOURCES trainer_test.cpp LIBRARIES covey_train)
