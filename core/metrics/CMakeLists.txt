covey_library(metrics LAYER core SOURCES detail_collector.cpp metrics.cpp)
