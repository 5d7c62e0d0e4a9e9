pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit/FOLDER/test_NAME.c is one cmocka program, linked with the library FOLDER and with the other
# sources that stand beside it.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/test_*.c)
foreach(source ${unit_tests})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME folder)
    cmake_path(GET source STEM stem)
    file(GLOB helpers CONFIGURE_DEPENDS ${directory}/*.c)
    list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
    set(test ${folder}_${stem})
    add_executable(${test} ${source} ${helpers})
    target_include_directories(${test} PRIVATE unit)
    target_link_libraries(${test} PRIVATE ${folder} PkgConfig::cmocka)
    if(folder STREQUAL queue)
        target_link_libraries(${test} PRIVATE simulator)
    endif()
    set_target_properties(${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${test} COMMAND ${test})
endforeach()

# Tests put this folder on a worker's LD_LIBRARY_PATH, where it stands in for NVIDIA's library.
add_library(fake_nvml SHARED fakes/nvml.c)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes)

add_subdirectory(fuzz)
