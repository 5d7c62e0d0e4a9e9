# cmake -DOUTPUT=PATH -DGROUPS=a;b -Da=FILES ... -P embed.cmake writes PATH.c and PATH.h.
#
# Each file becomes a `const struct embedded` named GROUP_STEM, and each group an array
# GROUP_files that ends with NULL. Lists are joined by "|", since ";" would split the command.
get_filename_component(header ${OUTPUT}.h NAME)
set(declarations "#pragma once\n#include \"base/embedded.h\"\n")
set(definitions "#include \"${header}\"\n")
string(REPLACE "|" ";" GROUPS "${GROUPS}")
foreach(group ${GROUPS})
    string(REPLACE "|" ";" files "${${group}}")
    set(index 0)
    set(all "")
    foreach(file ${files})
        if(${group}_ROOT)
            file(RELATIVE_PATH name ${${group}_ROOT} ${file})
            cmake_path(REMOVE_EXTENSION name)
        else()
            get_filename_component(name ${file} NAME_WE)
        endif()
        string(REPLACE "/" "_" stem ${name})
        file(READ ${file} hex HEX)
        string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
        string(APPEND declarations "extern const struct embedded ${group}_${stem};\n")
        string(APPEND definitions "const struct embedded ${group}_${stem} = {\"${name}\", "
               "(const char *)(const unsigned char[]){${bytes}0}, ${index}};\n")
        string(APPEND all "&${group}_${stem}, ")
        math(EXPR index "${index} + 1")
    endforeach()
    string(TOUPPER ${group} upper)
    string(APPEND declarations "#define ${upper}_COUNT ${index}\n"
           "extern const struct embedded *const ${group}_files[];\n")
    string(APPEND definitions "const struct embedded *const ${group}_files[] = {${all}0};\n")
endforeach()
file(WRITE ${OUTPUT}.c "${definitions}")
# Rewritten only when it changes, so that editing a query compiles one file.
file(CONFIGURE OUTPUT ${OUTPUT}.h CONTENT "${declarations}" @ONLY)
