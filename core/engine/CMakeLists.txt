# Debian's CMake package for oneDNN demands OpenCL's headers, which only its GPU engine needs.
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_package(OpenMP REQUIRED GLOBAL COMPONENTS CXX)

covey_library(engine LAYER core
  SOURCES
    compute_scope.cpp cross_entropy.cpp executor.cpp operators.cpp workspace.cpp
    operators/activation.cpp operators/convolution.cpp operators/dense.cpp operators/dropout.cpp
    operators/flatten.cpp operators/narrow_convolution.cpp operators/pooling.cpp
  PUBLIC covey_graph
  PRIVATE ${DNNL_LIBRARY} OpenMP::OpenMP_CXX)

# A loop with a comparison becomes vector code only if the comparison is known not to trap.
target_compile_options(covey_engine PRIVATE -fno-trapping-math)

# These products need fused multiply-adds for speed. Like oneDNN's, they repeat on one type of CPU.
set_source_files_properties(operators/narrow_convolution.cpp
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
