find_package(ZLIB REQUIRED)

covey_test(data
  SOURCES batches_test.cpp source_test.cpp split_test.cpp
  LIBRARIES covey_data covey_allocation_count Threads::Threads ZLIB::ZLIB)
