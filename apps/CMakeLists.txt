find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(tomlplusplus REQUIRED)

covey_layer(apps)
covey_library(text_file LAYER apps SOURCES text_file.cpp PUBLIC covey_unicode)
add_subdirectory(plan)
add_subdirectory(serve)
add_subdirectory(web)
covey_sources(sources . job pipeline report run watch)
list(REMOVE_ITEM sources main.cpp text_file.cpp)
covey_library(apps LAYER apps
  SOURCES ${sources}
  PUBLIC covey_actors covey_serve
  PRIVATE covey_maths covey_plan covey_text_file covey_web Boost::headers
          nlohmann_json::nlohmann_json prometheus-cpp::core tomlplusplus::tomlplusplus)

target_compile_options(covey_apps PRIVATE -O1)

add_executable(covey main.cpp)
target_compile_options(covey PRIVATE -O0)
target_link_libraries(covey PRIVATE covey_apps CLI11::CLI11)
set_target_properties(covey PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
