covey_test(coordinator SOURCES coordinator_test.cpp LIBRARIES covey_actors caf)
