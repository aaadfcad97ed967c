find_file(COVEY_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(GLOB assets CONFIGURE_DEPENDS *.css *.html *.js)
list(APPEND assets ${COVEY_CHART_JS})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})

set(entries)
foreach(asset ${assets})
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} text)
  string(APPEND entries "      {\"${name}\", R\"covey_asset(${text})covey_asset\"},\n")
endforeach()
configure_file(assets.cpp.in assets.cpp @ONLY)

covey_library(web LAYER apps SOURCES ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
