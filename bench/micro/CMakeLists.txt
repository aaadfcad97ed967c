find_package(benchmark REQUIRED)

add_executable(covey_micro compress.cpp monitor.cpp optimizer.cpp schedule.cpp)
target_link_libraries(covey_micro PRIVATE
  covey_maths covey_monitor covey_optimize covey_schedule covey_sync benchmark::benchmark_main)
