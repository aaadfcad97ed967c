covey_test(partition SOURCES large_cluster_test.cpp partition_test.cpp reference.cpp
           LIBRARIES covey_partition)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O1)
