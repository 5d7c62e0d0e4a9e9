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

    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${include})
    target_link_libraries(${name} PUBLIC ${FOLDER_USES} PRIVATE ${FOLDER_ALONE})

    if(FOLDER_PROGRAM)
        add_executable(${FOLDER_PROGRAM} ${folder}/main.c)
        target_link_libraries(${FOLDER_PROGRAM} PRIVATE ${name})
        install(TARGETS ${FOLDER_PROGRAM})
    endif()
endfunction()

# embed_files(FOLDER GROUP GLOB [GROUP GLOB ...]) compiles files into a folder's library, and
# declares them in "FOLDER/embedded.h".
function(embed_files name)
    set(root ${PROJECT_BINARY_DIR}/generated/${name})
    set(output ${root}/${name}/embedded)
    while(ARGN)
        list(POP_FRONT ARGN group glob)
        file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${glob})
        list(APPEND inputs ${files})
        list(APPEND groups ${group})
        list(JOIN files "|" files)
        list(APPEND definitions "-D${group}=${files}")
    endwhile()
    list(JOIN groups "|" groups)
    add_custom_command(
        OUTPUT ${output}.c BYPRODUCTS ${output}.h DEPENDS ${inputs} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DGROUPS=${groups} ${definitions}
                -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        COMMENT "Embedding files in ${name}" VERBATIM)
    target_sources(${name} PRIVATE ${output}.c)
    target_include_directories(${name} PUBLIC ${root})
endfunction()
