# Arrow is some 70 MB, so it lies behind a module that is loaded only when a Parquet file is read.
set(COVEY_ARROW_PREFIX ${PROJECT_SOURCE_DIR}/build/arrow
  CACHE PATH "Where to look for Apache Arrow first; ./dev installs it here")
if(NOT CMAKE_CROSSCOMPILING)
  set(hint ${COVEY_ARROW_PREFIX})
endif()
find_path(headers parquet/arrow/reader.h HINTS ${hint}/include NO_CACHE)
find_library(arrow libarrow.so.2500 HINTS ${hint}/lib NO_CACHE)
find_library(parquet libparquet.so.2500 HINTS ${hint}/lib NO_CACHE)
if(NOT (headers AND arrow AND parquet))
  message(WARNING "Apache Arrow 25 was not found, so this build will not read Parquet files. "
                  "./dev build installs it.")
  return()
endif()

add_library(covey_parquet MODULE module.cpp)
target_include_directories(covey_parquet SYSTEM PRIVATE ${headers})
target_link_libraries(covey_parquet PRIVATE covey_core_headers ${parquet} ${arrow})
set_target_properties(covey_parquet PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/runtime
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
covey_bring(${arrow} ${parquet})
add_dependencies(covey_data covey_parquet)
