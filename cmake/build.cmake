# Runs cargo, and lays its products out in kp_stage as an install does, so that they work from there too.

set(kp_stage "${PROJECT_BINARY_DIR}/stage")

set(target_dir "${PROJECT_BINARY_DIR}/cargo")
if(KokkosTools_CARGO_TARGET_DIR)
  cmake_path(ABSOLUTE_PATH KokkosTools_CARGO_TARGET_DIR OUTPUT_VARIABLE target_dir)
endif()
set(products "${target_dir}/release")
set(arguments build --release --locked --target-dir "${target_dir}")
# make's job server is closed to us, and cargo would warn of that.
set(environment --unset=MAKEFLAGS --unset=MFLAGS --unset=CARGO_BUILD_TARGET)

cmake_path(GET KokkosTools_CARGO PARENT_PATH rust_folder)
if(EXISTS "${rust_folder}/rustc" AND NOT DEFINED ENV{RUSTC})
  list(APPEND environment "RUSTC=${rust_folder}/rustc")
endif()

if(KokkosTools_SYSROOT)
  set(root "${KokkosTools_SYSROOT}")
  if(NOT EXISTS "${root}/usr/lib64/crt1.o" OR root MATCHES " ")
    message(FATAL_ERROR "KokkosTools_SYSROOT is \"${root}\". It must hold usr/lib64/crt1.o, and have no blank in its path.")
  endif()
  # The compiler looks beside itself before it looks in the root, hence -B and -L. Its libgcc_s needs the new C library,
  # but an old system has its own. With -z defs, a function that the old C library lacks is an error now, not at load.
  set(flags --sysroot=${root} -B${root}/usr/lib64 -L${root}/usr/lib64 -Wl,--allow-shlib-undefined -Wl,-z,defs)
  list(TRANSFORM flags PREPEND "-Clink-arg=")
  list(JOIN flags " " flags)
  string(REPLACE "-" "_" host_suffix "${kp_host}")
  # With --target, the flags leave out the programs that only run during the build.
  list(APPEND arguments --target ${kp_host})
  list(APPEND environment --unset=CARGO_ENCODED_RUSTFLAGS "RUSTFLAGS=$ENV{RUSTFLAGS} ${flags}"
       "CFLAGS_${host_suffix}=--sysroot=${root}")
  set(products "${target_dir}/${kp_host}/release")
endif()

set(packages "")
foreach(name IN LISTS kp_libraries kp_programs)
  list(APPEND packages --package=${kp_package_of_${name}})
endforeach()
list(REMOVE_DUPLICATES packages)

list(TRANSFORM kp_libraries REPLACE ".+" "lib\\0.so" OUTPUT_VARIABLE library_files)
list(TRANSFORM library_files PREPEND "${products}/" OUTPUT_VARIABLE built_libraries)
list(TRANSFORM library_files PREPEND "${kp_stage}/lib/" OUTPUT_VARIABLE kp_staged_libraries)
list(TRANSFORM kp_programs PREPEND "${products}/" OUTPUT_VARIABLE built_programs)
list(TRANSFORM kp_programs PREPEND "${kp_stage}/bin/" OUTPUT_VARIABLE kp_staged_programs)

file(MAKE_DIRECTORY "${kp_stage}/bin" "${kp_stage}/lib" "${kp_stage}/share")
configure_file(include/kp_all.hpp "${kp_stage}/include/kp_all.hpp" COPYONLY)
configure_file(cmake/kp_config.hpp.in "${kp_stage}/include/kp_config.hpp")

# A Makefile build of kokkos-tools names each library kp_NAME.so.
set(kp_staged_links "")
function(kp_stage_link link library)
  file(CREATE_LINK lib${library}.so "${kp_stage}/lib/${link}" SYMBOLIC)
  set(kp_staged_links ${kp_staged_links} "${kp_stage}/lib/${link}" PARENT_SCOPE)
endfunction()
foreach(name IN LISTS kp_libraries)
  if(name MATCHES "^kp_")
    kp_stage_link(${name}.so ${name})
  endif()
endforeach()
# Its other names. Those that its CMake could have built are kp_aliases, and get a target too.
set(kp_aliases "")
file(STRINGS profiling/launch/other-names.txt other_names)
foreach(line IN LISTS other_names)
  string(REGEX MATCH "(.+) (.+)" _ "${line}")
  set(alias ${CMAKE_MATCH_1})
  set(name kp_${CMAKE_MATCH_2})
  if(name IN_LIST kp_libraries)
    kp_stage_link(${alias}.so ${name})
    if(alias MATCHES "^kp_")
      kp_stage_link(lib${alias}.so ${name})
      list(APPEND kp_aliases ${alias})
    endif()
  endif()
endforeach()

# Cargo knows what is out of date, so this always runs.
add_custom_target(KokkosTools_build ALL
  COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${KokkosTools_CARGO}" ${arguments} ${packages}
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${built_libraries} "${kp_stage}/lib"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${built_programs} "${kp_stage}/bin"
  COMMAND "${kp_stage}/bin/kp" man > "${kp_stage}/share/kp.1"
  COMMAND "${kp_stage}/bin/kp" completions bash > "${kp_stage}/share/kp"
  COMMAND "${kp_stage}/bin/kp" completions zsh > "${kp_stage}/share/_kp"
  COMMAND "${kp_stage}/bin/kp" completions fish > "${kp_stage}/share/kp.fish"
  BYPRODUCTS ${kp_staged_libraries} ${kp_staged_programs}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building KokkosTools with cargo"
  USES_TERMINAL VERBATIM)

include(cmake/KokkosToolsFunctions.cmake)
# For FetchContent and add_subdirectory: each target under its plain name, and in the namespace.
foreach(name IN LISTS kp_libraries kp_aliases)
  _kokkostools_import_library(${name} ${name} "${kp_stage}/lib" "${kp_stage}/include" GLOBAL)
  add_library(KokkosTools::${name} ALIAS ${name})
  add_dependencies(${name} KokkosTools_build)
endforeach()
foreach(name IN LISTS kp_programs)
  _kokkostools_import_program(${name} ${name} "${kp_stage}/bin" GLOBAL)
  add_executable(KokkosTools::${name} ALIAS ${name})
  add_dependencies(${name} KokkosTools_build)
endforeach()
