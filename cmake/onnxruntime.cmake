# covey_onnxruntime gives ONNX Runtime's headers, and a run path on which dlopen finds its library.
# Nothing links the library, so a process that only trains never loads it.
add_library(covey_onnxruntime INTERFACE)

set(COVEY_ONNXRUNTIME_PREFIX ${PROJECT_SOURCE_DIR}/build/onnxruntime
  CACHE PATH "Where to look for ONNX Runtime if the system has none; ./dev installs it here")

# The headers come first, since a system may have the library without them.
find_path(COVEY_ONNXRUNTIME_HEADERS onnxruntime_c_api.h
  PATHS ${COVEY_ONNXRUNTIME_PREFIX}/include PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(COVEY_ONNXRUNTIME_HEADERS MATCHES "^(.*)/include")
  find_library(COVEY_ONNXRUNTIME_LIBRARY libonnxruntime.so.1 HINTS ${CMAKE_MATCH_1}/lib)
endif()
if(NOT COVEY_ONNXRUNTIME_LIBRARY)
  message(FATAL_ERROR "ONNX Runtime was not found. Run ./dev build, which installs it.")
endif()

block()
  cmake_path(GET COVEY_ONNXRUNTIME_LIBRARY PARENT_PATH libraries)
  target_include_directories(covey_onnxruntime SYSTEM INTERFACE ${COVEY_ONNXRUNTIME_HEADERS})
  target_link_libraries(covey_onnxruntime INTERFACE ${CMAKE_DL_LIBS})

  # conda-forge's build needs the newer libstdc++ that lies beside it, and a process has only one.
  # Its folder also holds a libgomp that must not replace oneDNN's, so the run path is a folder of
  # links to just what is needed.
  if(NOT libraries IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set(links ${PROJECT_BINARY_DIR}/runtime)
    file(REMOVE_RECURSE ${links})
    file(MAKE_DIRECTORY ${links})
    foreach(name libonnxruntime.so.1 libstdc++.so.6 libgcc_s.so.1)
      if(EXISTS ${libraries}/${name})
        file(CREATE_LINK ${libraries}/${name} ${links}/${name} SYMBOLIC)
      endif()
    endforeach()
    # RPATH, unlike RUNPATH, also holds when a sanitizer's wrapper is what calls dlopen.
    # The program gets the same path from install.cmake, relative to itself.
    set(is_program $<STREQUAL:$<TARGET_PROPERTY:NAME>,covey>)
    target_link_options(covey_onnxruntime INTERFACE
      $<$<NOT:${is_program}>:LINKER:--disable-new-dtags,-rpath,${links}>)
  endif()
endblock()
