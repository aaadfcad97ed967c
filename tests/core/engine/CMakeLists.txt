covey_test(engine
  SOURCES executor_test.cpp graphs_test.cpp operators_test.cpp problem.cpp reference.cpp
  LIBRARIES covey_engine)

# oneDNN picks other layouts and kernels on an older CPU.
if(TARGET covey_kernels_avx2)
  add_test(NAME engine_sse41 COMMAND engine_test)
  set_tests_properties(engine_sse41 PROPERTIES ENVIRONMENT DNNL_MAX_CPU_ISA=SSE41 TIMEOUT 600)
endif()
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2)
