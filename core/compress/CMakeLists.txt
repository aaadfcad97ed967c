covey_library(compress LAYER core SOURCES packed_block.cpp PRIVATE covey_maths)
