# What `cmake --install` puts beside the programs. scripts/build-deb packs the same files.
include(GNUInstallDirs)

# The programs write their own man pages and completions, from the tables that give --help.
if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(
        OUTPUT man1/jobsubmit.1 bash/jobsubmit zsh/_jobsubmit fish/jobsubmit.fish
        COMMAND ${CMAKE_COMMAND} -E rm -rf man1
        COMMAND ${CMAKE_COMMAND} -E make_directory bash zsh fish
        COMMAND jobsubmit manual man1
        COMMAND jobsubmit completion bash > bash/jobsubmit
        COMMAND jobsubmit completion zsh > zsh/_jobsubmit
        COMMAND jobsubmit completion fish > fish/jobsubmit.fish
        DEPENDS jobsubmit jobsubmit-server jobsubmit-worker
        COMMENT "Writing man pages and completions")
    add_custom_target(manual ALL DEPENDS man1/jobsubmit.1)

    set(made ${CMAKE_CURRENT_BINARY_DIR})
    install(DIRECTORY ${made}/man1 TYPE MAN)
    install(DIRECTORY ${made}/bash/ DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(DIRECTORY ${made}/zsh/ DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
    install(DIRECTORY ${made}/fish/ DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

# systemd looks in lib, whatever the distribution calls its folder of libraries.
install(DIRECTORY systemd/ DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME jobsubmit.conf)
install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME jobsubmit.conf)
install(FILES logind.conf DESTINATION lib/systemd/logind.conf.d RENAME jobsubmit.conf)
install(PROGRAMS jobsubmit-stop-jobs TYPE BIN)

install(DIRECTORY config DESTINATION ${CMAKE_INSTALL_DATADIR}/jobsubmit)

install(DIRECTORY ../docs TYPE DOC COMPONENT manual)
install(FILES ../README.md ../CONTRIBUTING.md ../openapi.yaml TYPE DOC COMPONENT manual)
install(DIRECTORY ../examples DESTINATION ${CMAKE_INSTALL_DATADIR}/jobsubmit COMPONENT manual
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

# The manual and the examples refer to each other as neighbours. But the examples are run, and a
# minimal system leaves share/doc out, so they lie apart and each side gets links to the other.
function(install_link name from to)
    cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_from)
    cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${full_from})
    file(CREATE_LINK ${to}/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${from} COMPONENT manual)
endfunction()
install_link(examples ${CMAKE_INSTALL_DOCDIR} ${CMAKE_INSTALL_DATADIR}/jobsubmit)
foreach(name docs README.md CONTRIBUTING.md openapi.yaml)
    install_link(${name} ${CMAKE_INSTALL_DATADIR}/jobsubmit ${CMAKE_INSTALL_DOCDIR})
endforeach()
