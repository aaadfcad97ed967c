covey_library(monitor LAYER core SOURCES linear.cpp monitor.cpp sketch.cpp PRIVATE covey_maths)
