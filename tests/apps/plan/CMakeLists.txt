covey_test(plan SOURCES schedule_command_test.cpp LIBRARIES covey_plan)
