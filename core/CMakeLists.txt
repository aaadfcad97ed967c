covey_layer(core)
foreach(part maths formats graph engine optimize monitor data compress schedule sync partition inference
        pipeline)
  add_subdirectory(${part})
endforeach()
