add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(path IN LISTS targets)
  get_filename_component(name ${path} NAME_WE)
  add_executable(fuzz_${name} ${path})
  target_link_libraries(fuzz_${name} PRIVATE core -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=clock_now) # see fuzz.h
  add_dependencies(fuzzers fuzz_${name})
endforeach()
