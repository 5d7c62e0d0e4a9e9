cmake_minimum_required(VERSION 3.21)
project(jobsubmit VERSION 0.2.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

option(JOBSUBMIT_TESTS "Build the unit tests and the fakes that tests use" OFF)
option(JOBSUBMIT_BENCH "Build the benchmarks" OFF)
option(JOBSUBMIT_FUZZ "Link tests/fuzz with libFuzzer" OFF)
option(JOBSUBMIT_WERROR "Treat warnings as errors" OFF)
set(JOBSUBMIT_SANITIZE "" CACHE STRING "The value of -fsanitize, such as address,undefined")

add_compile_definitions(_GNU_SOURCE JOBSUBMIT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -fstack-protector-strong)
# Binding at the start spares every forked keeper from doing it again.
add_link_options(-Wl,--as-needed -Wl,-z,now)
if(JOBSUBMIT_WERROR)
    add_compile_options(-Werror)
endif()
if(JOBSUBMIT_SANITIZE)
    add_compile_options(-fsanitize=${JOBSUBMIT_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${JOBSUBMIT_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# The oldest that it was built with, none newer than RHEL 9's or Ubuntu 22.04's.
foreach(library gnutls>=3.7.1 jansson>=2.13 libarchive>=3.4.3 libcurl>=7.74 libmicrohttpd>=0.9.72
                libpcre2-8>=10.36 libpq>=13 libzstd>=1.4.8 nettle>=3.7.3 uuid>=2.36 yaml-0.1>=0.2.2
                zlib>=1.2.11)
    string(REGEX REPLACE ">=.*" "" name ${library})
    pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${library})
endforeach()
find_library(UNISTRING unistring REQUIRED)
find_library(WSLAY wslay REQUIRED)
include(CheckFunctionExists)
check_function_exists(closefrom HAVE_CLOSEFROM)
if(NOT HAVE_CLOSEFROM)
    message(FATAL_ERROR "jobsubmit needs glibc 2.34 or newer.")
endif()

include(cmake/folders.cmake)

# Each folder may use only the folders that it names, all of which stand above it.
add_folder(common/base USES PkgConfig::jansson PkgConfig::yaml-0.1 PkgConfig::nettle
                            PkgConfig::uuid Threads::Threads m
                       ALONE ${UNISTRING})
add_folder(common/options USES base)
add_folder(common/job USES base ALONE PkgConfig::libpcre2-8)
add_folder(common/protocol USES job)
add_folder(common/package USES base ALONE PkgConfig::zlib ${CMAKE_DL_LIBS})
target_include_directories(package PRIVATE ${libarchive_INCLUDE_DIRS})
add_folder(common/client USES base ALONE PkgConfig::libcurl)
add_folder(common/objects USES client ALONE PkgConfig::libcurl)
add_folder(common/tree USES job package ALONE PkgConfig::libzstd PkgConfig::zlib)
add_folder(common/transfer USES tree client)
add_folder(common/data USES job)
add_folder(queue USES job)
add_folder(store USES protocol ALONE PkgConfig::libpq)
add_folder(service USES options protocol tree queue store client objects)
add_folder(api USES service ALONE PkgConfig::libmicrohttpd PkgConfig::gnutls ${WSLAY})
add_folder(server PROGRAM jobsubmit-server USES api)
add_folder(runtime_env WITHOUT setup USES protocol)
add_folder(runtime_env/setup PROGRAM jobsubmit-setup USES data transfer runtime_env)
add_folder(worker/walls USES protocol)
add_folder(worker/stacks USES protocol)
add_folder(worker PROGRAM jobsubmit-worker WITHOUT keeper launch stacks walls
                  USES walls tree options protocol client data ${CMAKE_DL_LIBS})
add_folder(worker/keeper PROGRAM jobsubmit-keeper USES stacks walls package data)
add_folder(worker/launch PROGRAM jobsubmit-launch USES base)
add_folder(cli PROGRAM jobsubmit USES options transfer objects queue runtime_env)
target_link_options(jobsubmit PRIVATE -Wl,--export-dynamic-symbol=_gnutls_global_init_skip)

embed_files(store sql store/sql/*/*.sql routine store/routines/*.sql
            migration migrations/*.sql)
embed_files(worker ray worker/ray/*.py node worker/node/*.py package python/jobsubmit/**.py)
embed_files(runtime_env shell runtime_env/project/*.sh)
embed_files(setup site runtime_env/setup/site/*.py)
embed_files(api document openapi.yaml page web/*.html script web/*.js style web/*.css
            image web/*.svg)

if(NOT JOBSUBMIT_SANITIZE)
    add_subdirectory(packaging)
endif()
if(JOBSUBMIT_BENCH OR JOBSUBMIT_TESTS)
    add_subdirectory(bench)
endif()
if(JOBSUBMIT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
