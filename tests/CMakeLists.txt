pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit/FOLDER/test_NAME.c is one cmocka program, linked with src/FOLDER and with the other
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
    set_target_properties(${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${test} COMMAND ${test})
endforeach()
