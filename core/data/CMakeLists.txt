include(${PROJECT_SOURCE_DIR}/cmake/runtime.cmake)
find_package(EXPAT REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

covey_sources(sources . readers table xlsx)
covey_library(data LAYER core
  SOURCES ${sources}
  PUBLIC covey_formats
  PRIVATE covey_runtime covey_unicode EXPAT::EXPAT nlohmann_json::nlohmann_json PkgConfig::zip
          Threads::Threads ZLIB::ZLIB ${CSV_LIBRARY} ${UTF8PROC_LIBRARY})

add_subdirectory(parquet)
