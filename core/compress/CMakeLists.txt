covey_library(compress LAYER core
  SOURCES
    compressor.cpp packed_block.cpp selector.cpp sparse_format.cpp
    methods/adacomp.cpp methods/dryden.cpp methods/local_selection.cpp methods/ternary.cpp
  PRIVATE covey_maths)
