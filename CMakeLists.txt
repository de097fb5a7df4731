cmake_minimum_required(VERSION 3.18)
project(gpusight VERSION 0.3.0 LANGUAGES C)

set(GPUSIGHT_SANITIZE "" CACHE STRING "What to give -fsanitize, such as address,undefined")
option(GPUSIGHT_UNIT_TESTS "Build the unit tests" OFF)
option(GPUSIGHT_AGENT "Build gpusight-agent" ON)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_compile_definitions(_GNU_SOURCE PCRE2_CODE_UNIT_WIDTH=8 GPUSIGHT_VERSION="${PROJECT_VERSION}")
# Callbacks leave parameters unused.
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-unused-parameter $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    -fstack-protector-strong -fno-plt)
add_link_options(-Wl,--as-needed -Wl,-z,relro,-z,now)
if(GPUSIGHT_SANITIZE)
  set(sanitizers -fsanitize=${GPUSIGHT_SANITIZE} -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_definitions(_FORTIFY_SOURCE=2)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

find_package(PkgConfig REQUIRED)
# Of the two TLS libraries only GnuTLS is called. libcrypto is for cjose, which the archive links statically.
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  libevent libmicrohttpd gnutls libcurl>=7.87 libcrypto jansson
                  yaml-0.1 zlib libxxhash libprotobuf-c sqlite3>=3.38 libzstd expat ncursesw libpcre2-8 libnghttp2)
find_package(Threads REQUIRED)
find_library(CJOSE cjose REQUIRED)
find_library(CSV csv REQUIRED)
find_library(INIH inih REQUIRED)
find_library(UNISTRING unistring REQUIRED)
find_library(YAJL yajl REQUIRED)
find_path(ICU_HEADERS unicode/ucsdet.h REQUIRED) # the library is loaded only when it is needed
find_path(MUNGE_HEADERS munge.h REQUIRED) # the same
find_program(PROTOC_C protoc-c REQUIRED)

# Debian 12 packages llhttp only as C sources, in node-llhttp. Other systems have it as a library.
find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp)
find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
if(LLHTTP_SOURCES)
  add_library(llhttp STATIC ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c ${LLHTTP_SOURCES}/llhttp.c)
  target_include_directories(llhttp PRIVATE ${LLHTTP_HEADERS})
  target_compile_definitions(llhttp PRIVATE LLHTTP_STRICT_MODE=1)
  target_compile_options(llhttp PRIVATE -w)
endif()

function(embed name)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${ARGN} cmake/embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFILES=${ARGN}" -DOUTPUT=${name}.c -P ${CMAKE_SOURCE_DIR}/cmake/embed.cmake)
endfunction()

set(web ${CMAKE_SOURCE_DIR}/web)
set(bundle ${CMAKE_BINARY_DIR}/web/app.js ${CMAKE_BINARY_DIR}/web/app.css)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
add_custom_command(OUTPUT ${bundle} DEPENDS ${web_sources} package-lock.json VERBATIM
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  COMMAND scripts/install node
  COMMAND node_modules/.bin/esbuild web/src/app.tsx --bundle --minify --target=es2022 --log-level=warning
          --outdir=${CMAKE_BINARY_DIR}/web)
embed(web_files ${bundle} ${web}/src/index.html ${web}/src/icon.svg)
embed(sample_script ${CMAKE_SOURCE_DIR}/src/source/ssh/sample.sh)
file(GLOB migration_files CONFIGURE_DEPENDS src/store/migrations/*.sql)
embed(migrations ${migration_files})

set(boards cluster nodes jobs services quota users slurm host cost)
list(TRANSFORM boards REPLACE ".+" "${CMAKE_BINARY_DIR}/\\0.json")
file(GLOB board_sources CONFIGURE_DEPENDS deploy/grafana/*.ts)
add_custom_command(OUTPUT ${boards} DEPENDS ${board_sources} ${bundle} VERBATIM
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  COMMAND node_modules/.bin/esbuild deploy/grafana/generate.ts --bundle --platform=node --log-level=warning
          --outfile=${CMAKE_BINARY_DIR}/boards.cjs
  COMMAND node ${CMAKE_BINARY_DIR}/boards.cjs ${CMAKE_BINARY_DIR})
file(GLOB stack_templates CONFIGURE_DEPENDS deploy/stack/*)
embed(stack_files ${stack_templates} ${boards} ${CMAKE_SOURCE_DIR}/deploy/helm/gpusight/rules.yml)

file(GLOB_RECURSE message_files CONFIGURE_DEPENDS src/*.proto)
foreach(path IN LISTS message_files)
  get_filename_component(name ${path} NAME_WE)
  get_filename_component(folder ${path} DIRECTORY)
  add_custom_command(OUTPUT ${name}.pb-c.c ${name}.pb-c.h DEPENDS ${path} VERBATIM
    COMMAND ${PROTOC_C} --c_out=. -I${folder} ${path})
  list(APPEND message_sources ${name}.pb-c.c)
endforeach()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|agent)/[^/]*$")
add_library(core STATIC ${library_sources} ${message_sources} web_files.c sample_script.c migrations.c
            stack_files.c)
target_include_directories(core SYSTEM PUBLIC ${CMAKE_BINARY_DIR})
set_source_files_properties(src/net/http_plain.c PROPERTIES COMPILE_OPTIONS -isystem${LLHTTP_HEADERS})
target_include_directories(core PUBLIC src)
target_link_libraries(core PUBLIC ${CJOSE} PkgConfig::LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} llhttp ${CSV}
                      ${INIH} ${UNISTRING} ${YAJL} resolv snappy m)

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(gpusight ${command_sources})
target_link_libraries(gpusight PRIVATE core)
if(GPUSIGHT_AGENT)
  include(cmake/agent.cmake)
endif()

install(TARGETS gpusight)
install(PROGRAMS deploy/gpusight-drain DESTINATION share/gpusight)
install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system)
foreach(made man=man/man1/gpusight.1 bash=bash-completion/completions/gpusight zsh=zsh/vendor-completions/_gpusight
             fish=fish/vendor_completions.d/gpusight.fish)
  string(REGEX MATCH "(.*)=(.*)/(.*)" parts ${made})
  install(CODE "execute_process(COMMAND \"${CMAKE_SOURCE_DIR}/scripts/manual\" \"$<TARGET_FILE:gpusight>\" ${CMAKE_MATCH_1}
                                OUTPUT_FILE \"${CMAKE_BINARY_DIR}/manual.${CMAKE_MATCH_1}\")")
  install(FILES ${CMAKE_BINARY_DIR}/manual.${CMAKE_MATCH_1} DESTINATION share/${CMAKE_MATCH_2} RENAME ${CMAKE_MATCH_3})
endforeach()

if(GPUSIGHT_UNIT_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
foreach(name soak trace fault_trace)
  add_executable(${name} EXCLUDE_FROM_ALL tests/unit/${name}.c)
  target_link_libraries(${name} PRIVATE core cmocka)
  target_compile_definitions(${name} PRIVATE SOURCE_ROOT="${CMAKE_SOURCE_DIR}")
endforeach()
