covey_layer(core)
foreach(part maths graph engine optimize data sync)
  add_subdirectory(${part})
endforeach()
