# Debian's CMake package for oneDNN demands OpenCL's headers, which only its GPU engine needs.
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_package(OpenMP REQUIRED GLOBAL COMPONENTS CXX)

covey_sources(sources . ../operators)
covey_library(engine LAYER core
  SOURCES ${sources}
  PUBLIC covey_graph
  PRIVATE covey_maths ${DNNL_LIBRARY} OpenMP::OpenMP_CXX)

# A loop with a comparison becomes vector code only if the comparison is known not to trap. Vectors
# are passed only to functions that are inlined, so no calling convention applies to them.
target_compile_options(covey_engine PRIVATE -fno-trapping-math -Wno-psabi)

# These products need fused multiply-adds for speed. Like oneDNN's, they repeat on one type of CPU.
set_source_files_properties(../operators/narrow_convolution.cpp ../operators/winograd.cpp
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
