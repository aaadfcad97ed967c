find_package(ZLIB REQUIRED)

covey_test(data
  SOURCES batches_test.cpp readers_test.cpp source_test.cpp split_test.cpp table_files_test.cpp
          spelling_test.cpp tables_test.cpp
  LIBRARIES covey_data covey_allocation_count covey_written_files Threads::Threads ZLIB::ZLIB
            PkgConfig::zip)
