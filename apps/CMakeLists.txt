find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

covey_layer(apps)
covey_library(text_file LAYER apps SOURCES text_file.cpp PUBLIC covey_core_headers)
add_subdirectory(plan)
covey_library(apps LAYER apps
  SOURCES node.cpp profile.cpp terminal.cpp train.cpp
          job/cluster_keys.cpp job/document.cpp job/preparation.cpp job/quantity.cpp
          job/section.cpp job/training_keys.cpp
          run/chronicle.cpp run/local_nodes.cpp run/run_folder.cpp run/summary.cpp
  PUBLIC covey_actors
  PRIVATE covey_maths covey_text_file nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

add_executable(covey main.cpp)
target_link_libraries(covey PRIVATE covey_apps covey_plan CLI11::CLI11)
set_target_properties(covey PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
