set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The queue's unit tests use the simulator too.
add_library(simulator STATIC queue/simulator.c)
target_include_directories(simulator PUBLIC queue)
target_link_libraries(simulator PUBLIC queue)

add_executable(bench-policies queue/policies.c)
target_link_libraries(bench-policies PRIVATE simulator)

add_executable(bench-preemption queue/preemption.c)
target_link_libraries(bench-preemption PRIVATE simulator wire)

add_executable(bench-pass queue/pass.c)
target_link_libraries(bench-pass PRIVATE simulator wire)

add_executable(bench-scheduler queue/scheduler.c)
target_link_libraries(bench-scheduler PRIVATE simulator wire server)

add_executable(bench-pack pack.c)
target_link_libraries(bench-pack PRIVATE package)

add_library(wire STATIC load/wire.c)
target_include_directories(wire PUBLIC load)
target_link_libraries(wire PUBLIC protocol)
foreach(tool requests nodes spawn)
    add_executable(bench-${tool} load/${tool}.c)
    target_link_libraries(bench-${tool} PRIVATE wire)
endforeach()

add_library(bench_nvml SHARED ../tests/fakes/nvml.c)
set_target_properties(bench_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes)
