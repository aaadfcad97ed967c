covey_test(script SOURCES figure_means_test.cpp LIBRARIES covey_script)
