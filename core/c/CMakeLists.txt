# Gives the imported library `thimble::thimble`. Set THIMBLE_TARGET, and then use `add_subdirectory`.
cmake_minimum_required(VERSION 3.20)
project(thimble LANGUAGES NONE)

set(THIMBLE_TARGET "" CACHE STRING "riscv32, riscv64, aarch64 or hexagon")
set(THIMBLE_FEATURES "" CACHE STRING "Target options that choose the float convention, such as +f")
set(THIMBLE_WITH "float-helpers,images,wasm" CACHE STRING "The parts of the library")
if(NOT THIMBLE_TARGET)
  message(FATAL_ERROR "Set THIMBLE_TARGET to riscv32, riscv64, aarch64 or hexagon")
endif()
find_program(THIMBLE_CARGO cargo REQUIRED)

set(library "${CMAKE_CURRENT_BINARY_DIR}/libthimble.a")
# Cargo knows when there is nothing to do, and the file is then left alone.
add_custom_target(thimble_library
  COMMAND "${THIMBLE_CARGO}" thimble library "--target=${THIMBLE_TARGET}" "--features=${THIMBLE_FEATURES}"
          "--with=${THIMBLE_WITH}" -o "${CMAKE_CURRENT_BINARY_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/../.."
  BYPRODUCTS "${library}"
  USES_TERMINAL VERBATIM)

add_library(thimble::thimble STATIC IMPORTED GLOBAL)
set_target_properties(thimble::thimble PROPERTIES
  IMPORTED_LOCATION "${library}"
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/include")
add_dependencies(thimble::thimble thimble_library)
