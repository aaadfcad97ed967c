covey_test(actors
  SOURCES emulation_test.cpp endpoint_test.cpp framing_test.cpp link_meter_test.cpp link_rules_test.cpp
          link_test.cpp topology_test.cpp trust_test.cpp
  LIBRARIES covey_actors)
target_compile_definitions(actors_test
  PRIVATE RELEASED_WIRE="${PROJECT_SOURCE_DIR}/tests/release/0.1.0/wire")
