covey_library(schedule LAYER core
  SOURCES dynacomm.cpp ibatch.cpp pass.cpp planner.cpp problem.cpp)
