# add_folder(PATH [PROGRAM FILE] [WITHOUT ...] USES ... [ALONE ...]) makes a library of a folder.
# The last part of PATH names the library, and begins every #include of its headers.
#
# WITHOUT names the folders in it that are libraries of their own.
# USES are passed on to whoever uses the folder; ALONE are libraries that it keeps to itself.
# With PROGRAM, main.c becomes that executable, and the rest stays a library that tests can link.
function(add_folder path)
    cmake_parse_arguments(FOLDER "" "PROGRAM" "WITHOUT;USES;ALONE" ${ARGN})
    cmake_path(GET path FILENAME name)
    set(folder ${PROJECT_SOURCE_DIR}/${path})
    file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
    list(REMOVE_ITEM entries main.c ${FOLDER_WITHOUT})

    # A library's headers are found through a directory of links to its own files alone, so an
    # #include of a folder that is not among USES does not compile.
    set(include ${PROJECT_BINARY_DIR}/include/${name})
    file(REMOVE_RECURSE ${include})
    file(MAKE_DIRECTORY ${include}/${name})
    foreach(entry ${entries})
        file(CREATE_LINK ${folder}/${entry} ${include}/${name}/${entry} SYMBOLIC)
        if(IS_DIRECTORY ${folder}/${entry})
            file(GLOB_RECURSE nested CONFIGURE_DEPENDS ${folder}/${entry}/*.c)
            list(APPEND sources ${nested})
        elseif(entry MATCHES "\\.c$")
            list(APPEND sources ${folder}/${entry})
        endif()
    endforeach()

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
# declares them in "FOLDER/embedded.h". A GLOB such as PATH/**.py takes all that lie below PATH, and
# names each by its path from there.
function(embed_files name)
    set(root ${PROJECT_BINARY_DIR}/generated/${name})
    set(output ${root}/${name}/embedded)
    while(ARGN)
        list(POP_FRONT ARGN group glob)
        if(glob MATCHES "^(.*)/\\*\\*")
            list(APPEND definitions "-D${group}_ROOT=${PROJECT_SOURCE_DIR}/${CMAKE_MATCH_1}")
            file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${glob})
        else()
            file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${glob})
        endif()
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
