# covey_onnxruntime gives ONNX Runtime's headers, and a run path on which dlopen finds its library.
# Nothing links the library, so a process that trains a built-in model never loads it.
include(${CMAKE_CURRENT_LIST_DIR}/runtime.cmake)
add_library(covey_onnxruntime INTERFACE)

set(COVEY_ONNXRUNTIME_PREFIX ${PROJECT_SOURCE_DIR}/build/onnxruntime
  CACHE PATH "Where to look for ONNX Runtime first; ./dev installs it here")
if(NOT CMAKE_CROSSCOMPILING)
  set(onnxruntime_hint ${COVEY_ONNXRUNTIME_PREFIX}/include)
endif()

# The headers come first, since a system may have the library without them.
find_path(COVEY_ONNXRUNTIME_HEADERS onnxruntime_c_api.h
  HINTS ${onnxruntime_hint} PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(COVEY_ONNXRUNTIME_HEADERS MATCHES "^(.*)/include")
  find_library(COVEY_ONNXRUNTIME_LIBRARY libonnxruntime.so.1 HINTS ${CMAKE_MATCH_1}/lib)
endif()
if(NOT COVEY_ONNXRUNTIME_LIBRARY)
  message(FATAL_ERROR "ONNX Runtime was not found. Run ./dev build, which installs it.")
endif()

target_include_directories(covey_onnxruntime SYSTEM INTERFACE ${COVEY_ONNXRUNTIME_HEADERS})
target_link_libraries(covey_onnxruntime INTERFACE covey_runtime)
covey_bring(${COVEY_ONNXRUNTIME_LIBRARY})

# Only language models need it, for their tokenizers.
cmake_path(REPLACE_FILENAME COVEY_ONNXRUNTIME_LIBRARY libonnxruntime-genai.so.0 OUTPUT_VARIABLE genai)
if(EXISTS ${genai})
  covey_bring(${genai})
endif()
