find_package(benchmark REQUIRED)

add_executable(covey_micro monitor.cpp optimizer.cpp)
target_link_libraries(covey_micro PRIVATE
  covey_maths covey_monitor covey_optimize benchmark::benchmark_main)
