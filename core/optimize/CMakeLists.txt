covey_library(optimize LAYER core SOURCES optimizer.cpp PRIVATE covey_maths)
