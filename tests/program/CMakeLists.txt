# Tests of the program whose inputs or expected values need NumPy, Pillow or ONNX Runtime. One for
# each file, so that CTest runs them side by side: test_import.py is program_import.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  string(REGEX REPLACE ".*/test(_.*)\\.py$" "program\\1" name ${file})
  add_test(NAME ${name} COMMAND ${COVEY_PYTHON} -B -m pytest --tb=short -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 COST 30
    ENVIRONMENT "COVEY_PROGRAM=$<TARGET_FILE:covey>")
endforeach()
