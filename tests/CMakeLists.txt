find_package(Boost REQUIRED COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

# Tests compile in half the time without the optimiser. A file that computes much asks for it.
add_compile_options(-O0)
# In a unity build GCC takes a test's file for a header, and objects to its local fixtures.
add_compile_options(-Wno-subobject-linkage)

set(COVEY_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python
  CACHE FILEPATH "A Python with onnxruntime; ./dev test makes this one")

covey_layer(tests)
covey_library(test_support LAYER tests
  SOURCES support/main.cpp support/process.cpp support/scratch_folder.cpp
  PUBLIC Boost::unit_test_framework rapidcheck)

foreach(part maths formats graph engine optimize monitor data compress privacy schedule watch sync script
        train partition inference pipeline generate)
  add_subdirectory(core/${part})
endforeach()
add_subdirectory(messages)
if(CMAKE_CROSSCOMPILING)
  add_subdirectory(mixed)
  return()
endif()
add_subdirectory(apps/job)
add_subdirectory(apps/plan)
add_subdirectory(apps/serve)
add_subdirectory(end_to_end)
add_subdirectory(manual)
add_subdirectory(program)
add_subdirectory(release)
add_subdirectory(actors)
add_subdirectory(actors/training)
if(COVEY_PYTHON_MODULE)
  add_subdirectory(python)
endif()
