# add_folder(NAME [PROGRAM FILE] USES ... [ALONE ...]) makes a library of src/NAME.
#
# USES are passed on to whoever uses the folder; ALONE are libraries that it keeps to itself.
# With PROGRAM, main.c becomes that executable, and the rest stays a library that tests can link.
function(add_folder name)
    cmake_parse_arguments(FOLDER "" "PROGRAM" "USES;ALONE" ${ARGN})
    set(folder ${PROJECT_SOURCE_DIR}/src/${name})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(REMOVE_ITEM sources ${folder}/main.c)

    # A folder's headers are found through a directory that holds that folder alone, so an
    # #include of a folder that is not among USES does not compile.
    set(include ${PROJECT_BINARY_DIR}/include/${name})
    file(MAKE_DIRECTORY ${include})
    file(CREATE_LINK ${folder} ${include}/${name} SYMBOLIC)

    if(sources)
        add_library(${name} STATIC ${sources})
        target_include_directories(${name} PUBLIC ${include})
        target_link_libraries(${name} PUBLIC ${FOLDER_USES} PRIVATE ${FOLDER_ALONE})
    else()
        add_library(${name} INTERFACE)
        target_include_directories(${name} INTERFACE ${include})
        target_link_libraries(${name} INTERFACE ${FOLDER_USES})
    endif()

    if(FOLDER_PROGRAM AND EXISTS ${folder}/main.c)
        add_executable(${FOLDER_PROGRAM} ${folder}/main.c)
        target_link_libraries(${FOLDER_PROGRAM} PRIVATE ${name})
        install(TARGETS ${FOLDER_PROGRAM})
    endif()
endfunction()
