covey_library(tensors LAYER core SOURCES tensor_value.cpp)
