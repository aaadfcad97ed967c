# When pip builds covey, ./dev has not run. This names the system's packages that are missing, fetches
# ONNX Runtime and Arrow, and keeps the compilers within the memory. It comes before project(), which
# would fail for want of a compiler.
execute_process(COMMAND bash -euc "source packaging/prerequisites.bash; prepare_for_pip >&2; job_count"
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  OUTPUT_VARIABLE compilers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set_property(GLOBAL PROPERTY JOB_POOLS compilers=${compilers})
set(CMAKE_JOB_POOL_COMPILE compilers)
