find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

covey_sources(sources . readers)
covey_library(data LAYER core
  SOURCES ${sources}
  PUBLIC covey_formats
  PRIVATE covey_unicode Threads::Threads ZLIB::ZLIB ${CSV_LIBRARY})
