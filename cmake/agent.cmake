# gpusight-agent: the same code as `gpusight agent`, with every library but glibc linked in.

# Each archive, in the order of linking, with the Debian package whose notice goes with it.
set(archives microhttpd=libmicrohttpd-dev gnutls=libgnutls28-dev hogweed=nettle-dev nettle=nettle-dev gmp=libgmp-dev
    tasn1=libtasn1-6-dev idn2=libidn2-dev unistring=libunistring-dev nghttp2=libnghttp2-dev event=libevent-dev
    jansson=libjansson-dev yaml=libyaml-dev protobuf-c=libprotobuf-c-dev xxhash=libxxhash-dev z=zlib1g-dev
    expat=libexpat1-dev inih=libinih-dev snappy=libsnappy-dev)
set(packages node-llhttp)
foreach(pair IN LISTS archives)
  string(REGEX MATCH "(.*)=(.*)" parts ${pair})
  list(APPEND packages ${CMAKE_MATCH_2})
  find_library(ARCHIVE_${CMAKE_MATCH_1} lib${CMAKE_MATCH_1}.a)
  list(APPEND agent_libraries ${ARCHIVE_${CMAKE_MATCH_1}})
endforeach()
list(REMOVE_DUPLICATES packages)

set(notices ${CMAKE_SOURCE_DIR}/src/agent/NOTICE ${CMAKE_SOURCE_DIR}/LICENSE)
foreach(package IN LISTS packages)
  if(EXISTS /usr/share/doc/${package}/copyright)
    configure_file(/usr/share/doc/${package}/copyright notices/${package} COPYONLY)
    list(APPEND notices ${CMAKE_BINARY_DIR}/notices/${package})
  endif()
endforeach()
file(GLOB licences /usr/share/common-licenses/LGPL-2.1 /usr/share/common-licenses/LGPL-3 /usr/share/common-licenses/GPL-3)
embed(agent_notices ${notices} ${licences})

# A config file may hold other commands' keys, and their tables would bring the whole hub with them.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS docs/flags.md)
file(READ docs/flags.md manual)
string(REGEX MATCHALL "\n  (-.,|   ) --[a-z0-9-]+" flags "${manual}")
list(TRANSFORM flags REPLACE "^.* --(.*)" "{.name = \"\\1\"},")
list(REMOVE_DUPLICATES flags)
list(JOIN flags "\n" flags)
file(CONFIGURE OUTPUT all_flag_names.c
     CONTENT "#include \"base/settings.h\"\nconst option all_flag_names[] = {\n${flags}\n{0}};\n")

file(GLOB agent_sources CONFIGURE_DEPENDS src/agent/*.c)
add_executable(gpusight-agent ${agent_sources} agent_notices.c ${CMAKE_BINARY_DIR}/all_flag_names.c
               src/cli/agent.c src/cli/arguments.c src/cli/config_keys.c src/cli/option_list.c src/cli/program.c)
install(TARGETS gpusight-agent)

if(agent_libraries MATCHES NOTFOUND)
  message(WARNING "Some static libraries are missing, so gpusight-agent will need the shared ones: ${agent_libraries}")
  target_link_libraries(gpusight-agent PRIVATE core)
  return()
endif()

# GnuTLS holds a copy of inih that was built with other limits, and each side must call its own.
add_custom_command(OUTPUT libgnutls.a DEPENDS ${ARCHIVE_gnutls} VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym=ini_parse_file=gnutls_ini_parse_file ${ARCHIVE_gnutls} libgnutls.a)
target_sources(gpusight-agent PRIVATE libgnutls.a)
list(TRANSFORM agent_libraries REPLACE ".*/libgnutls.a" ${CMAKE_BINARY_DIR}/libgnutls.a)

# The file alone, without the shared libraries that `core` would bring.
add_dependencies(gpusight-agent core)
target_include_directories(gpusight-agent PRIVATE src)
target_link_libraries(gpusight-agent PRIVATE $<TARGET_FILE:core> llhttp ${agent_libraries} -l:libstdc++.a pthread dl m)
target_link_options(gpusight-agent PRIVATE -static-libgcc LINKER:--gc-sections)

# Debian has no static p11-kit.
execute_process(COMMAND ${CMAKE_NM} -u ${ARCHIVE_gnutls} OUTPUT_VARIABLE undefined ERROR_QUIET)
string(REGEX MATCHALL "p11_kit_[a-z_]+" gaps "${undefined}")
list(REMOVE_DUPLICATES gaps)
list(TRANSFORM gaps APPEND =gaps_refuse_pkcs11)

# Linked against glibc 2.28, it runs on that and on every later one. From 2.38, glibc's headers rename strtol and
# its like, so what was compiled with them cannot be linked so.
include(CheckFunctionExists)
check_function_exists(__isoc23_strtol HAS_RENAMED_STRTOL)
file(GLOB old_glibc CONFIGURE_DEPENDS build/conda/glibc/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu/sysroot)
if(old_glibc AND NOT HAS_RENAMED_STRTOL AND NOT GPUSIGHT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  target_link_options(gpusight-agent PRIVATE --sysroot=${old_glibc} -B${old_glibc}/usr/lib64 -L${old_glibc}/usr/lib64)
  list(APPEND gaps arc4random=gaps_random_number arc4random_buf=gaps_fill_randomly _dl_find_object=gaps_find_no_object
       __libc_single_threaded=gaps_is_single_threaded)
endif()
list(TRANSFORM gaps PREPEND LINKER:--defsym=)
target_link_options(gpusight-agent PRIVATE ${gaps})

# The file is as users get it. Debuggers and profilers find its symbols beside it.
if(NOT GPUSIGHT_SANITIZE)
  add_custom_command(TARGET gpusight-agent POST_BUILD VERBATIM
    COMMAND ${CMAKE_OBJCOPY} --only-keep-debug gpusight-agent gpusight-agent.debug
    COMMAND ${CMAKE_OBJCOPY} --strip-all --remove-section=.comment --add-gnu-debuglink=gpusight-agent.debug gpusight-agent)
endif()
