etcdboot_library(phases . USES certs layers supervisor)

# Each folder is one unit of a unity build, so that a name need only be unique in its own folder.
set_target_properties(etcdboot_phases PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources etcdboot_phases SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
endforeach()
