covey_test(compress SOURCES compressor_test.cpp grid_format_test.cpp packed_block_test.cpp
  LIBRARIES covey_compress)
