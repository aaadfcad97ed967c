set(COVEY_TORCH_PYTHON ${PROJECT_SOURCE_DIR}/build/torch/bin/python
  CACHE FILEPATH "A Python with PyTorch and pytest; ./dev test makes this one")

# One test for each file, so that CTest runs them side by side: test_models.py is python_models.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  string(REGEX REPLACE ".*/test(_.*)\\.py$" "python\\1" name ${file})
  add_test(NAME ${name}
    COMMAND ${COVEY_TORCH_PYTHON} -m pytest --tb=short -ra -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800 COST 60
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;OMP_NUM_THREADS=1")
endforeach()
