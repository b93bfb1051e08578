# reside_embed(TARGET FUNCTION ROOT FILES...) compiles files into a target. It defines
#   const std::map<std::string, std::string>& FUNCTION();
# whose keys are the paths relative to ROOT. FUNCTION has the form space::name.
if(CMAKE_SCRIPT_MODE_FILE)
  string(REGEX MATCH "(.*)::(.*)" parts "${FUNCTION}")
  set(code "#include <map>\n#include <string>\nnamespace ${CMAKE_MATCH_1} {\n")
  string(APPEND code "const std::map<std::string, std::string>& ${CMAKE_MATCH_2}() {\n")
  string(APPEND code "static const std::map<std::string, std::string> files{\n")
  foreach(name IN LISTS FILES)
    file(READ "${ROOT}/${name}" text)
    string(APPEND code "{\"${name}\", R\"reside_file(${text})reside_file\"},\n")
  endforeach()
  file(WRITE "${OUTPUT}" "${code}};\nreturn files;\n}\n}\n")
  return()
endif()

function(reside_embed target function root)
  string(MAKE_C_IDENTIFIER "${function}" name)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  list(TRANSFORM ARGN PREPEND "${root}/" OUTPUT_VARIABLE inputs)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DFUNCTION=${function}" "-DROOT=${root}" "-DFILES=${ARGN}"
            "-DOUTPUT=${output}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${inputs} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  # So that editing an embedded file recompiles nothing else.
  set_source_files_properties("${output}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
