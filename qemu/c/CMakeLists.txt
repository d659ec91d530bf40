# The example firmware for RV32, as a CMake project that uses Thimble:
#   cmake -B build -DCMAKE_C_COMPILER=clang -DCMAKE_SYSTEM_NAME=Generic && cmake --build build
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS_INIT "--target=riscv32 -march=rv32imac -ffreestanding -O2")
project(example LANGUAGES C)

set(THIMBLE_TARGET riscv32 CACHE STRING "")
add_subdirectory(../../core/c thimble)

add_executable(firmware board.c main.c)
target_link_libraries(firmware PRIVATE thimble::thimble)
target_link_options(firmware PRIVATE -nostdlib -fuse-ld=lld -Wl,--gc-sections -Wl,--defsym=START=0x80000000 "-T${CMAKE_CURRENT_SOURCE_DIR}/board.x")
