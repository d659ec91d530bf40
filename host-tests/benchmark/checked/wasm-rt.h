/* All the C library and run time that wasm2c's output needs on a bare board, for one module whose
   memory never grows. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define NAN __builtin_nanf("")
#define INFINITY __builtin_inff()
#define assert(x) ((void)0)
#define ceil __builtin_ceil
#define ceilf __builtin_ceilf
#define copysign __builtin_copysign
#define copysignf __builtin_copysignf
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define floor __builtin_floor
#define floorf __builtin_floorf
#define isnan __builtin_isnan
#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset
#define nearbyint __builtin_rint
#define nearbyintf __builtin_rintf
#define signbit __builtin_signbit
#define sqrt __builtin_sqrt
#define sqrtf __builtin_sqrtf
#define trunc __builtin_trunc
#define truncf __builtin_truncf
#define wasm_rt_memcpy __builtin_memcpy
#define wasm_rt_externref_null_value NULL

enum {
  WASM_RT_TRAP_OOB = 1,
  WASM_RT_TRAP_INT_OVERFLOW,
  WASM_RT_TRAP_DIV_BY_ZERO,
  WASM_RT_TRAP_INVALID_CONVERSION,
  WASM_RT_TRAP_UNREACHABLE,
  WASM_RT_TRAP_CALL_INDIRECT,
};
__attribute__((noreturn, cold)) void wasm_rt_trap(uint32_t code);

typedef void (*wasm_rt_function_ptr_t)(void);
typedef void *wasm_rt_externref_t;
typedef struct { uint32_t func_type; wasm_rt_function_ptr_t func; void *module_instance; } wasm_rt_funcref_t;
typedef struct { uint8_t *data; uint32_t pages, size; } wasm_rt_memory_t;
typedef struct { wasm_rt_funcref_t *data; uint32_t size; } wasm_rt_funcref_table_t;
typedef struct { wasm_rt_externref_t *data; uint32_t size; } wasm_rt_externref_table_t;

static _Alignas(16) uint8_t linear_memory[MEMORY_BYTES];

#define wasm_rt_allocate_memory(memory, initial, most) \
  (*(memory) = (wasm_rt_memory_t){linear_memory, initial, MEMORY_BYTES})
#define wasm_rt_allocate_funcref_table(table, initial, most) \
  do { \
    static wasm_rt_funcref_t entries[(initial) + 1]; \
    *(table) = (wasm_rt_funcref_table_t){entries, initial}; \
  } while (0)
/* A linker merges equal types, so each can have a number of its own. */
#define wasm_rt_register_func_type(...) (__COUNTER__ + 1)
#define wasm_rt_free_funcref_table(table)
#define wasm_rt_free_memory(memory)
