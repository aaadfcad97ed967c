covey_test(schedule SOURCES schedule_test.cpp LIBRARIES covey_schedule)
