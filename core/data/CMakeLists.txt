find_package(ZLIB REQUIRED)

covey_library(data LAYER core
  SOURCES batches.cpp dataset.cpp dataset_cache.cpp dirichlet.cpp idx.cpp idx_folder.cpp
          input_file.cpp source.cpp split.cpp
  PRIVATE Threads::Threads ZLIB::ZLIB)
