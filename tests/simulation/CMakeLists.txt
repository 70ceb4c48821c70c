# toy_pki.cpp defines all of lib/pki that calls OpenSSL. With the other files of that folder compiled in here, the
# linker never takes the real library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(name authorities bundle chain store validity)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/lib/pki/${name}.cpp)
endforeach()
add_executable(simulate ${sources})
target_link_libraries(simulate PRIVATE etcdboot_cmd)
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# See yaml_cache.cpp.
set(read_yaml _ZN8etcdboot3doc9read_yamlESt17basic_string_viewIcSt11char_traitsIcEERKNSt7__cxx1112basic_stringIcS3_SaIcEEENS0_6MergesE)
target_compile_definitions(simulate PRIVATE READ_YAML_SYMBOL="${read_yaml}")
target_link_options(simulate PRIVATE LINKER:--wrap=${read_yaml})

# AddressSanitizer does not follow the switches between fibers.
if(NOT ETCDBOOT_SANITIZE)
  # In two halves, which run at once.
  add_test(NAME simulation_first_half COMMAND simulate --seeds 1 1000)
  add_test(NAME simulation_second_half COMMAND simulate --seeds 1001 1000)
  add_test(NAME simulation_of_a_reset_during_a_pass COMMAND simulate --resets 1 40)
  add_test(NAME simulation_of_adoptions COMMAND simulate --adoptions 1 200)
  add_test(NAME simulation_repeats COMMAND simulate --repeat 1 40)
  add_test(NAME simulation_contract COMMAND simulate --contract)
endif()
