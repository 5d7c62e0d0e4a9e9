set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The queue's unit tests use the simulator too.
add_library(simulator STATIC queue/simulator.c)
target_include_directories(simulator PUBLIC queue)
target_link_libraries(simulator PUBLIC queue)

add_executable(bench-policies queue/policies.c)
target_link_libraries(bench-policies PRIVATE simulator)

add_executable(bench-pass queue/pass.c)
target_link_libraries(bench-pass PRIVATE simulator wire)

add_executable(bench-pack pack.c)
target_link_libraries(bench-pack PRIVATE package)

add_library(wire STATIC load/wire.c)
target_include_directories(wire PUBLIC load)
target_link_libraries(wire PUBLIC protocol)
foreach(tool requests nodes spawn)
    add_executable(bench-${tool} load/${tool}.c)
    target_link_libraries(bench-${tool} PRIVATE wire)
endforeach()
