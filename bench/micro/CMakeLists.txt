find_package(benchmark REQUIRED)

add_executable(covey_micro compress.cpp monitor.cpp optimizer.cpp schedule.cpp)
target_link_libraries(covey_micro PRIVATE
  covey_engine covey_maths covey_sync benchmark::benchmark_main)

find_package(CLI11 REQUIRED)
add_executable(covey_steps steps.cpp)
target_link_libraries(covey_steps PRIVATE covey_engine covey_optimize CLI11::CLI11)
target_compile_options(covey_steps PRIVATE -O0)  # The libraries do all the timed work.

add_executable(covey_bulk EXCLUDE_FROM_ALL bulk.cpp)
target_link_libraries(covey_bulk PRIVATE covey_actors caf)

add_executable(covey_crowd EXCLUDE_FROM_ALL crowd.cpp)
target_link_libraries(covey_crowd PRIVATE covey_actors)
